"""One library, one program and one test, for Meson, make and nmake."""

SOURCES = {
    "LICENSE": "Free to use.",
    "answer.h": "#define ANSWER 42\n",
    "answer.cpp": """
        #include <string>
        #include "answer.h"
        #ifdef _WIN32
        __declspec(dllexport)
        #endif
        int answer() { return std::stoi(std::to_string(ANSWER)); }
    """,
    "app.cpp": "int answer();\nint main() { return answer() != 42; }\n",
}
MESON = """
project('answer', 'cpp')
library = shared_library('answer', 'answer.cpp', install: true)
test('app', executable('app', 'app.cpp', link_with: library, install: true))
"""
# As many do, it names gcc's programs itself, and no header.
MAKEFILE = """
app.exe: app.cpp libanswer.a
\tg++ -g -o app.exe app.cpp libanswer.a
libanswer.a: answer.cpp
\tg++ -g -c answer.cpp
\t$(AR) rc $@ answer.o
\tranlib $@
"""
NMAKE_FILE = """
app.exe: app.cpp answer.cpp
\t$(CXX) /nologo /EHsc /MD /Z7 app.cpp answer.cpp /Feapp.exe
check: app.exe
\tapp.exe
"""


def write(user, name, description):
    for file, text in SOURCES.items():
        user.write(file, text)
    user.write(name, description.encode())
    return user
