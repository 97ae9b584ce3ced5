/* Stands before cl.exe, and gives sccache only the commands that it gets right. The others go straight to the compiler.
 *
 * As CMake's launcher, its first argument is the compiler. Found on PATH as cl.exe, it starts the one in WINCHAIN_CL.
 * WINCHAIN_SCCACHE is sccache's path, and is set only while a run has a server.
 */
#include <windows.h>

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define LONGEST 32768 /* characters of a command line, or of a variable */
#define BUSTER L"SCCACHE_C_CUSTOM_CACHE_BUSTER"

/* Options that make no object, share a PDB file, or write a file that sccache may not know of. */
static const WCHAR *NOT_CACHED[] = {L"EP", L"P", L"Zs", L"Zi", L"ZI", L"Fo:", L"Fa", L"FA", L"FR", L"Fr", L"doc", L"analyze", L"link"};

static BOOL is_option(const WCHAR *word, const WCHAR *start) {
    return (word[0] == L'/' || word[0] == L'-') && wcsncmp(word + 1, start, wcslen(start)) == 0;
}

static BOOL ends_with(const WCHAR *text, const WCHAR *end) {
    return wcslen(text) >= wcslen(end) && _wcsicmp(text + wcslen(text) - wcslen(end), end) == 0;
}

static BOOL has_option(WCHAR **words, const WCHAR *start) {
    for (; *words; words++)
        if (is_option(*words, start)) return TRUE;
    return FALSE;
}

static BOOL can_be_cached(WCHAR **words) {
    size_t row;
    for (row = 0; row < sizeof NOT_CACHED / sizeof *NOT_CACHED; row++)
        if (has_option(words, NOT_CACHED[row])) return FALSE;
    for (; *words; words++)
        if (is_option(*words, L"c") && !(*words)[2]) return TRUE;
    return FALSE;
}

static const WCHAR *after_first_word(const WCHAR *line) {
    BOOL is_quoted = FALSE;
    for (; *line && (is_quoted || !iswspace(*line)); line++) is_quoted ^= *line == L'"';
    while (iswspace(*line)) line++;
    return line;
}

static unsigned long long fnv_hash(unsigned long long hash, const WCHAR *text) {
    do hash = (hash ^ *text) * 1099511628211ULL;
    while (*text++);
    return hash;
}

/* sccache drops the run's folders from the preprocessor's output, also from a text that a macro puts into the object.
 * So the macros go into the key whole. A response file may hold some, and then the current folder stands for them. */
static void add_macros_to_key(WCHAR **words) {
    static WCHAR text[LONGEST];
    const WCHAR *before = _wgetenv(BUSTER);
    unsigned long long hash = 14695981039346656037ULL;
    for (; *words; words++) {
        if (is_option(*words, L"D")) hash = fnv_hash(hash, (*words)[2] || !words[1] ? *words : words[1]);
        if (**words == L'@' && GetCurrentDirectoryW(LONGEST, text)) hash = fnv_hash(hash, text);
    }
    swprintf(text, LONGEST, L"%ls-%llx", before ? before : L"", hash);
    SetEnvironmentVariableW(BUSTER, text);
}

static int run(WCHAR *line) {
    STARTUPINFOW start = {sizeof start};
    PROCESS_INFORMATION child;
    DWORD code = 1;
    start.dwFlags = STARTF_USESTDHANDLES;
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
        fwprintf(stderr, L"error: the compiler did not start (Windows error %lu): %ls\n", GetLastError(), line);
        return 1;
    }
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return (int)code;
}

int wmain(int count, WCHAR **words) {
    static WCHAR line[4 * LONGEST], on_path[LONGEST];
    const WCHAR *sccache = _wgetenv(L"WINCHAIN_SCCACHE"), *compiler = _wgetenv(L"WINCHAIN_CL");
    const WCHAR *rest = after_first_word(GetCommandLineW());

    if (count > 1 && ends_with(words[1], L".exe") && GetFileAttributesW(words[1]) != INVALID_FILE_ATTRIBUTES) {
        compiler = *++words;
        rest = after_first_word(rest);
    } else if (!compiler) { /* outside a run, where this program's folder is not on PATH */
        SearchPathW(_wgetenv(L"PATH"), L"cl.exe", NULL, LONGEST, on_path, NULL);
        compiler = on_path;
    }
    words++;
    if (sccache && (ends_with(compiler, L"\\cl.exe") || ends_with(compiler, L"/cl.exe")) && can_be_cached(words)) {
        /* -PH has the preprocessor print the name and the hash of each file, which debug information holds.
         * Without -Fo, sccache would put the object beside its source, and not into the current folder. */
        const WCHAR *object = has_option(words, L"Fo") ? L"" : L"-Fo.\\";
        add_macros_to_key(words);
        swprintf(line, 4 * LONGEST, L"\"%ls\" \"%ls\" -PH %ls %ls", sccache, compiler, object, rest);
    } else {
        swprintf(line, 4 * LONGEST, L"\"%ls\" %ls", compiler, rest);
    }
    return run(line);
}
