"""Does what slangc does, with the compiler's library from the slangpy package: `slangc.py LIBRARY ARGUMENT ...`.

It runs as a process of its own, like the other compilers, and imports neither vkbench nor slangpy, to start quickly.
"""

import ctypes
import sys


def main(library: str, *arguments: str) -> bool:
    slang = ctypes.CDLL(library)
    slang.spCreateSession.restype = slang.spCreateCompileRequest.restype = ctypes.c_void_p
    slang.spGetDiagnosticOutput.restype = ctypes.c_char_p
    session = ctypes.c_void_p(slang.spCreateSession(None))
    request = ctypes.c_void_p(slang.spCreateCompileRequest(session))
    *options, _, output = arguments
    words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    if slang.spProcessCommandLineArguments(request, words, len(words)) < 0 or slang.spCompile(request) < 0:
        sys.stderr.buffer.write(slang.spGetDiagnosticOutput(request) or b"")
        return False
    size = ctypes.c_size_t()
    slang.spGetCompileRequestCode.restype = ctypes.c_void_p
    code = slang.spGetCompileRequestCode(request, ctypes.byref(size))
    with open(output, "wb") as file:  # noqa: PTH123 (pathlib would slow the start)
        file.write(ctypes.string_at(code, size.value))
    return True


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
