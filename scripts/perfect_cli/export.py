"""Other tools' formats: folded stacks, and pprof's protocol buffer."""

import gzip
from collections import Counter
from typing import IO, Union

from .layout import PID_SPACE
from .profile import Alphabet, Kind, Profile


def write_folded(profile: Profile, output: IO[bytes]) -> None:
    """A line a stack, under its thread's name. The number is the summed period, as from stackcollapse-perf.pl."""
    suffixes = {Kind.INLINED: "_[i]", Kind.JIT: "_[j]", Kind.KERNEL: "_[k]"}  # flamegraph.pl colours by these
    names = Alphabet[str]()
    table = [names.letter(frame.name.replace(";", ":") + suffixes.get(frame.kind, ""))
             for frame in profile.frames.items]
    weights = Counter[str]()
    for thread, stacks in profile.threads.items():
        root = names.letter(thread.name.replace(";", ":") or "[unnamed]")
        for stack, weight in stacks.items():
            weights[root + stack.translate(table)] += weight
    spelled = [name + ";" for name in names.items]
    for stack in sorted(weights):
        output.write(f"{stack.translate(spelled)[:-1]} {weights[stack]}\n".encode())


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes(encoded) + bytes([number])


def _field(number: int, value: Union[int, bytes]) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _message(**fields: Union[int, bytes]) -> bytes:
    """Each keyword ends in its field's number in pprof's profile.proto."""
    return b"".join(_field(int(name.rpartition("_")[2]), value) for name, value in fields.items())


def write_pprof(profile: Profile, output: IO[bytes]) -> None:
    strings = {"": 0}

    def text(string: str) -> int:
        return strings.setdefault(string, len(strings))

    kind, unit = ("cpu", "nanoseconds") if profile.is_time else (profile.event, "count")
    value_type = _message(type_1=text(kind), unit_2=text(unit))
    libraries: dict[str, int] = {}
    with gzip.GzipFile("", "wb", 6, output, mtime=0) as packed:
        if profile.period:
            packed.write(_message(sample_type_1=_message(type_1=text("samples"), unit_2=text("count"))))
        packed.write(_message(sample_type_1=value_type, period_type_11=value_type, period_12=profile.period,
                              comment_13=text(profile.command)))
        for number, frame in enumerate(profile.frames.items, 1):
            mapping = libraries.setdefault(frame.library, len(libraries) + 1)
            # With no system name, which pprof would take as leave to shorten the name.
            packed.write(_message(function_5=_message(id_1=number, name_2=text(frame.name)),
                                  location_4=_message(id_1=number, mapping_2=mapping, line_4=_field(1, number))))
        for library, number in libraries.items():
            packed.write(_message(mapping_3=_message(id_1=number, filename_5=text(library), has_functions_7=1)))
        locations = [_varint(number + 1).decode("latin-1") for number in range(len(profile.frames.items))]
        for thread, stacks in profile.threads.items():
            labels = b"".join(_field(3, _message(key_1=text(key), text_2=text(str(value)))) for key, value in (
                ("process", thread.process), ("thread", thread.name),
                ("pid", thread.pid % PID_SPACE), ("tid", thread.tid % PID_SPACE)))
            for stack, weight in stacks.items():
                values = (_varint(weight // profile.period or 1) if profile.period else b"") + _varint(weight)
                chain = stack[::-1].translate(locations).encode("latin-1")
                packed.write(_field(2, _field(1, chain) + _field(2, values) + labels))
        packed.write(b"".join(_field(6, string.encode()) for string in strings))


FORMATS = {"folded": write_folded, "pprof": write_pprof}
