"""Requests and replies as msgpack. docs/protocol.md is the authority on their fields."""

import datetime
import enum
import itertools
import math
import numbers
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from decimal import Decimal
from typing import Any

import msgpack
import numpy as np

from agent.wire import limits
from agent.wire.errors import AgentError, quote

VERSION = 1
Message = dict[str, Any]

_UNSUPPORTED = 1  # The extension type that stands in for a value that the wire cannot carry.
_ITEMS = 1 << 20  # The longest list or map that is decoded.
_CONTAINERS = 1 << 21
_SUCCESS = msgpack.packb({"ok": True, "value": None})[:-1]
_RETRY_BYTES = 17  # The most that `as_retry` adds.
_DTYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248])|bool|u?int(8|16|32|64)|float(16|32|64)")


class Packed(bytes):
    """A field's value that is msgpack already."""

    @classmethod
    def list(cls, items: Sequence[bytes]) -> "Packed":
        return cls(b"".join([msgpack.Packer().pack_array_header(len(items)), *items]))


def _plain(value: Any) -> Any:
    """Reduce a value to what msgpack knows. The agent refuses the rest, by name and row."""
    if type(value) is datetime.datetime:
        return value.isoformat()
    if isinstance(value, np.ndarray):
        return list(value) if value.dtype.kind in "mM" else value.tolist()
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _plain(value.astype(f"{value.dtype.kind}8[us]").item())
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # The missing of pandas.
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, numbers.Real | Decimal):
        return math.inf if isinstance(value, int) and value.bit_length() > 1000 else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Set):
        return tags(unpack_value(pack_value(list(value))))
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value.value, str) else value.name
    if isinstance(value, uuid.UUID):
        return str(value)
    if type(value).__name__ == "Period":  # Of pandas.
        return value.start_time.isoformat()
    if hasattr(value, "to_dict"):  # A row of a data frame.
        return value.to_dict()
    if hasattr(value, "tolist"):  # Another library's array.
        return value.tolist()
    if hasattr(value, "to_list"):
        return value.to_list()
    return msgpack.ExtType(_UNSUPPORTED, type(value).__name__.encode())


def tags(items: Iterable[Any]) -> str | None:
    """Tags as the one string that stands for them in any order, or None if there are none."""
    return "|".join(sorted({str(item) for item in items if item is not None})) or None


def spelt(number: float) -> str:
    """A number as a category. Frames turn integers into floats, so 3.0 is "3"."""
    return str(number).removesuffix(".0")


def describe(value: Any) -> str:
    """Say what a refused value was."""
    if isinstance(value, msgpack.ExtType) and value.code == _UNSUPPORTED:
        return f"a value of type {quote(value.data.decode(errors='replace'))}"
    return quote(value)


def packer() -> Callable[[Any], bytes]:
    """For one thread. Its ValueError and TypeError are for `unpackable`."""
    return msgpack.Packer(default=_plain, buf_size=1024).pack


def unpackable(error: Exception) -> AgentError:
    return AgentError("bad_request", f"the request cannot be encoded: {error}")


def pack_value(value: Any) -> bytes:
    try:
        return packer()(value)
    except (ValueError, TypeError) as error:
        raise unpackable(error) from None


def pack(request: Message) -> bytes:
    """Encode a request, refusing one that the daemon would drop for its size."""
    if Packed in map(type, request.values()):
        items = itertools.chain.from_iterable(request.items())
        pieces = (item if type(item) is Packed else pack_value(item) for item in items)
        frame = b"".join([msgpack.Packer().pack_map_header(len(request)), *pieces])
    else:
        frame = pack_value(request)
    limits.require(len(frame) + _RETRY_BYTES, limits.MESSAGE_BYTES, "bytes in one request")
    return frame


def as_retry(frame: bytes, seconds: float) -> bytes:
    """The same request with the field `retry`."""
    header = msgpack.Unpacker()
    header.feed(frame[:5])
    fields = msgpack.Packer().pack_map_header(header.read_map_header() + 1)
    return b"".join([fields, frame[header.tell() :], pack_value("retry"), pack_value(seconds)])


def unpack_value(frame: bytes) -> Any:
    if len(frame) <= _ITEMS:  # By default, no list may claim more items than the frame has bytes.
        return msgpack.unpackb(frame, strict_map_key=False)
    hooks = _counting_hooks() if len(frame) > _CONTAINERS else {}
    return msgpack.unpackb(
        frame, strict_map_key=False, max_array_len=_ITEMS, max_map_len=_ITEMS, **hooks
    )


def _counting_hooks() -> dict[str, Callable[..., Any]]:
    """One byte of msgpack can become a map of seventy, so a long frame's are counted."""
    count = itertools.count(1)

    def counted(container: Any) -> Any:
        limits.require(next(count), _CONTAINERS, "lists and maps in one request")
        return container

    return {"list_hook": counted, "object_hook": counted}


def unpack(frame: bytes) -> Message:
    """Decode a request."""
    try:
        request = unpack_value(frame)
    except msgpack.StackError:
        raise AgentError("limit", "the request's msgpack nests over 1,024 levels deep") from None
    except (ValueError, TypeError) as error:
        if "exceeds max_" in str(error) and len(frame) > _ITEMS:
            message = f"a list or map in the request has over {_ITEMS:,} items"
            raise AgentError("limit", f"{message}; send smaller batches") from None
        cause = str(error) or type(error).__name__
        raise AgentError("bad_request", f"the request is not valid msgpack: {cause}") from None
    if not isinstance(request, dict):
        raise AgentError("bad_request", f"a request is a map, not {describe(request)}")
    if request.get("v") != VERSION:
        raise AgentError("bad_request", f"'v' must be {VERSION}, not {describe(request.get('v'))}")
    return request


def success(value: Any) -> bytes:
    return _SUCCESS + packer()(value)


def failure(error: AgentError) -> bytes:
    row = {} if error.row is None else {"row": error.row}
    return pack_value({"ok": False, "error": {"code": error.code, "message": error.message, **row}})


def is_success(frame: bytes) -> bool:
    """Without decoding the value."""
    return frame.startswith(_SUCCESS)


def result(frame: bytes) -> Any:
    """The value of a reply, or its error raised."""
    reply = msgpack.unpackb(frame, strict_map_key=False)
    if not reply["ok"]:
        raise AgentError(**reply["error"])
    return reply["value"]


def from_array(array: np.ndarray) -> Message:
    return {"dtype": array.dtype.str, "shape": list(array.shape), "data": array.tobytes()}


def is_array(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("data"), bytes)


def to_array(value: Message) -> np.ndarray:
    """A read-only view of an array on the wire."""
    dtype, shape = value.get("dtype"), value.get("shape")
    if not (isinstance(dtype, str) and _DTYPE.fullmatch(dtype)):
        raise AgentError("bad_request", f"an array holds numbers or booleans, not {quote(dtype)}")
    try:
        return np.frombuffer(value["data"], dtype).reshape(tuple(shape))  # type: ignore[arg-type]
    except (ValueError, TypeError, OverflowError):
        message = f"{len(value['data'])} bytes are no {dtype} array of shape {quote(shape)}"
        raise AgentError("bad_request", message) from None


def is_name(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= limits.NAME_CHARACTERS


def name(value: Any, what: str) -> str:
    """Check a name that a client chose."""
    if is_name(value):
        return value
    if not isinstance(value, str) or not value:
        raise AgentError("bad_request", f"{what} must be a non-empty string, not {describe(value)}")
    raise limits.exceeded(len(value), limits.NAME_CHARACTERS, f"characters in {what}")
