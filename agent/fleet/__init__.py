"""Many agents on Ray. A front says where each one lives, and workers serve them."""
