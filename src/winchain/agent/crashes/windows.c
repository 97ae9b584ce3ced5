/* Writes the stacks of Windows programs to the file that WINCHAIN_STACKS names. traces.py describes its lines.
 *
 * With a command, it runs that and its children as their debugger, and writes the stack of each that crashes.
 * Without one, it writes the stacks of the running programs that have loaded a file from one of WINCHAIN_FOLDERS.
 * WINCHAIN_SYMBOLS lists the folders that have PDB files. Semicolons part the entries of both.
 */
#include <windows.h>

#include <dbghelp.h>
#include <psapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <tlhelp32.h>

#define LONGEST 2048 /* characters of a path or a name */
#define DEEPEST 64   /* frames */
#define ABORTED 3    /* the exit code of abort() */

#if defined(_M_ARM64) || defined(__aarch64__)
#define MACHINE IMAGE_FILE_MACHINE_ARM64
#define PC Pc
#define SP Sp
#define FP Fp
#elif defined(_WIN64)
#define MACHINE IMAGE_FILE_MACHINE_AMD64
#define PC Rip
#define SP Rsp
#define FP Rbp
#else
#define MACHINE IMAGE_FILE_MACHINE_I386
#define PC Eip
#define SP Esp
#define FP Ebp
#endif

static FILE *stacks;

static void write_field(const WCHAR *text) {
    static char bytes[3 * LONGEST];
    fprintf(stacks, "\t%s", WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, sizeof bytes, NULL, NULL) ? bytes : "");
}

/* Without debug information the nearest symbol is an export, which may be another function altogether. */
static BOOL starts_function(HANDLE process, DWORD64 module, DWORD64 symbol, DWORD64 address) {
#ifdef _WIN64
    const DWORD *begin = SymFunctionTableAccess64(process, address);
    return begin && module + *begin == symbol;
#else
    return FALSE;
#endif
}

static void write_frame(HANDLE process, DWORD64 address) {
    static struct { SYMBOL_INFOW about; WCHAR name[LONGEST]; } symbol;
    static WCHAR path[LONGEST];
    IMAGEHLP_LINEW64 line = {sizeof line};
    DWORD64 module = SymGetModuleBase64(process, address), from_symbol;
    DWORD from_line;
    BOOL has_line, has_name;

    symbol.about.SizeOfStruct = sizeof symbol.about;
    symbol.about.MaxNameLen = LONGEST;
    has_name = SymFromAddrW(process, address, &from_symbol, &symbol.about);
    has_line = SymGetLineFromAddrW64(process, address, &from_line, &line);
    has_name = has_name && (has_line || starts_function(process, module, symbol.about.Address, address));
    fprintf(stacks, "frame");
    write_field(module && GetModuleFileNameExW(process, (HMODULE)(UINT_PTR)module, path, LONGEST) ? path : L"");
    fprintf(stacks, "\t%llx", (unsigned long long)(address - module));
    write_field(has_name ? symbol.about.Name : L"");
    write_field(has_line ? line.FileName : L"");
    fprintf(stacks, "\t%lu\n", has_line ? line.LineNumber : 0);
}

static void write_thread(HANDLE process, DWORD id) {
    HANDLE thread = OpenThread(THREAD_ALL_ACCESS, FALSE, id);
    CONTEXT context = {0};
    STACKFRAME64 frame = {0};
    int depth;

    context.ContextFlags = CONTEXT_FULL;
    SuspendThread(thread);
    if (GetThreadContext(thread, &context)) {
        frame.AddrPC.Offset = context.PC;
        frame.AddrStack.Offset = context.SP;
        frame.AddrFrame.Offset = context.FP;
        frame.AddrPC.Mode = frame.AddrStack.Mode = frame.AddrFrame.Mode = AddrModeFlat;
        fprintf(stacks, "thread\n");
        for (depth = 0; depth < DEEPEST; depth++) {
            if (!StackWalk64(MACHINE, process, thread, &frame, &context, NULL, SymFunctionTableAccess64, SymGetModuleBase64, NULL))
                break;
            /* A caller's address is where it will go on, which may be on its next line. */
            write_frame(process, frame.AddrPC.Offset - (depth > 0));
        }
    }
    ResumeThread(thread);
    CloseHandle(thread);
}

static void load_symbols(HANDLE process) {
    SetCurrentDirectoryW(_wgetenv(L"WINCHAIN_SOURCE")); /* Wine joins a PDB's relative names to this folder. */
    SymSetOptions(SYMOPT_DEFERRED_LOADS | SYMOPT_LOAD_LINES | SYMOPT_UNDNAME | SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS);
    SymInitializeW(process, _wgetenv(L"WINCHAIN_SYMBOLS"), TRUE);
}

static void write_fault(HANDLE process, DWORD thread, DWORD code) {
    fprintf(stacks, "fault\t%lx\n", code);
    load_symbols(process);
    write_thread(process, thread);
    SymCleanup(process);
    fflush(stacks);
}

/* abort() raises no exception, so on x64 each program stops at a breakpoint on its way out. */
#if MACHINE == IMAGE_FILE_MACHINE_AMD64
static BYTE *exit_function(void) {
    return (BYTE *)GetProcAddress(GetModuleHandleW(L"ntdll"), "RtlExitUserProcess");
}

static void begin_exit_with(HANDLE process, BYTE instruction) {
    WriteProcessMemory(process, exit_function(), &instruction, 1, NULL);
    FlushInstructionCache(process, exit_function(), 1);
}

static void watch_exit(HANDLE process) { begin_exit_with(process, 0xCC); }

static BOOL handled_exit(HANDLE process, DWORD id, const EXCEPTION_RECORD *exception) {
    HANDLE thread;
    CONTEXT context = {0};

    if (exception->ExceptionCode != EXCEPTION_BREAKPOINT || exception->ExceptionAddress != exit_function())
        return FALSE;
    begin_exit_with(process, *exit_function());
    thread = OpenThread(THREAD_ALL_ACCESS, FALSE, id);
    context.ContextFlags = CONTEXT_CONTROL | CONTEXT_INTEGER;
    GetThreadContext(thread, &context);
    context.Rip = (DWORD64)exit_function();
    SetThreadContext(thread, &context);
    CloseHandle(thread);
    if ((DWORD)context.Rcx == ABORTED)
        write_fault(process, id, ABORTED);
    return TRUE;
}
#else
#define watch_exit(process)
#define handled_exit(process, id, exception) FALSE
#endif

static DWORD answer_exception(const DEBUG_EVENT *event) {
    const EXCEPTION_RECORD *exception = &event->u.Exception.ExceptionRecord;
    HANDLE process = OpenProcess(PROCESS_ALL_ACCESS, FALSE, event->dwProcessId);
    /* To close a bad handle raises an exception only under a debugger. */
    BOOL is_ours = handled_exit(process, event->dwThreadId, exception) || exception->ExceptionCode == STATUS_INVALID_HANDLE;
    BOOL is_fatal = !is_ours && !event->u.Exception.dwFirstChance;

    /* After an overflow, Wine has no room to look for a handler, and ends the program at once. */
    if (is_fatal || exception->ExceptionCode == EXCEPTION_STACK_OVERFLOW)
        write_fault(process, event->dwThreadId, exception->ExceptionCode);
    if (is_fatal)
        TerminateProcess(process, exception->ExceptionCode);
    CloseHandle(process);
    return is_ours ? DBG_CONTINUE : DBG_EXCEPTION_NOT_HANDLED;
}

static DWORD debug(WCHAR *command) {
    STARTUPINFOW start = {sizeof start};
    PROCESS_INFORMATION started;
    DEBUG_EVENT event;

    start.dwFlags = STARTF_USESTDHANDLES;
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    SetEnvironmentVariableW(L"_NO_DEBUG_HEAP", L"1");
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, DEBUG_PROCESS, NULL, NULL, &start, &started))
        return GetLastError();
    while (WaitForDebugEvent(&event, INFINITE)) {
        DWORD kind = event.dwDebugEventCode;
        if (kind == CREATE_PROCESS_DEBUG_EVENT) {
            CloseHandle(event.u.CreateProcessInfo.hFile);
            watch_exit(event.u.CreateProcessInfo.hProcess);
        }
        if (kind == LOAD_DLL_DEBUG_EVENT)
            CloseHandle(event.u.LoadDll.hFile);
        ContinueDebugEvent(event.dwProcessId, event.dwThreadId, kind == EXCEPTION_DEBUG_EVENT ? answer_exception(&event) : DBG_CONTINUE);
        if (kind == EXIT_PROCESS_DEBUG_EVENT && event.dwProcessId == started.dwProcessId)
            return event.u.ExitProcess.dwExitCode;
    }
    return GetLastError();
}

static BOOL is_in_folders(const WCHAR *path) {
    const WCHAR *folder = _wgetenv(L"WINCHAIN_FOLDERS");
    while (*folder) {
        size_t length = wcscspn(folder, L";");
        if (!_wcsnicmp(path, folder, length) && path[length] == L'\\')
            return TRUE;
        folder += length + (folder[length] != 0);
    }
    return FALSE;
}

static BOOL has_loaded_from_folders(HANDLE process) {
    static HMODULE modules[1024];
    static WCHAR path[LONGEST];
    DWORD bytes = 0, number;

    EnumProcessModules(process, modules, sizeof modules, &bytes);
    for (number = 0; number < min(bytes, sizeof modules) / sizeof *modules; number++)
        if (GetModuleFileNameExW(process, modules[number], path, LONGEST) && is_in_folders(path))
            return TRUE;
    return FALSE;
}

static void write_running_programs(void) {
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS | TH32CS_SNAPTHREAD, 0);
    PROCESSENTRY32W program = {sizeof program};
    THREADENTRY32 thread = {sizeof thread};
    BOOL is_program, is_thread;

    for (is_program = Process32FirstW(all, &program); is_program; is_program = Process32NextW(all, &program)) {
        HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, program.th32ProcessID);
        if (process && has_loaded_from_folders(process)) {
            fprintf(stacks, "running\t%lu\t%lu\n", program.th32ProcessID, program.th32ParentProcessID);
            load_symbols(process);
            for (is_thread = Thread32First(all, &thread); is_thread; is_thread = Thread32Next(all, &thread))
                if (thread.th32OwnerProcessID == program.th32ProcessID)
                    write_thread(process, thread.th32ThreadID);
            SymCleanup(process);
        }
        CloseHandle(process);
    }
}

int main(void) {
    WCHAR *command = GetCommandLineW();
    BOOL is_quoted = FALSE;

    for (; *command && (is_quoted || *command != L' '); command++) /* past this program's own name */
        is_quoted ^= *command == L'"';
    command += wcsspn(command, L" ");
    stacks = _wfopen(_wgetenv(L"WINCHAIN_STACKS"), L"ab");
    if (!stacks)
        return 1;
    if (*command)
        return (int)debug(command);
    write_running_programs();
    return 0;
}
