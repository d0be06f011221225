"""The families of learning rules in the taxonomy of Neocleous and Schizas."""
