@echo off
rem The launcher for Windows. It finds a Python and runs `sb ARGUMENTS`, or the MCP server for
rem `launch mcp`. Once a Python is known, it starts no other program.
rem cmd.exe reads text in the console's code page, so no path is taken from a program's output.
setlocal DisableDelayedExpansion
set "sb_root=%~dp0.."
set "sb_flags=-I"
set "sb_program=%SB_PYTHON%"
if defined sb_program goto given

set "sb_flags=-I -S"
set "sb_ours=%USERPROFILE%\.cache\second-brain"
if defined XDG_CACHE_HOME set "sb_ours=%XDG_CACHE_HOME%\second-brain"
call :recall python-cmd
rem A spare Python cannot run onnxruntime, so all but a hook look for a better one.
if "%~1"=="hook" call :recall python-cmd-spare
if defined sb_program goto run

rem The last Python for which the locked onnxruntime has wheels. install.py names it too.
set "sb_newest=3.14"
set "sb_spare="
for %%v in (%sb_newest% 3.13 3.12 3.11) do (
    call :on_path py.exe -%%v
    call :on_path python%%v.exe
)
call :on_path python.exe
call :on_path python3.exe
call :on_path py.exe -3
rem Where installers put a Python that is not on PATH.
for /d %%d in ("%sb_ours%\pythons\cpython-3*" "%LOCALAPPDATA%\Programs\Python\Python3*" "%APPDATA%\uv\python\cpython-3*") do (
    set "sb_candidate=%%~d\python.exe"
    call :try
)
if defined sb_program goto run
set "sb_program=%sb_spare%"
if defined sb_program goto run
set "sb_problem=Python 3.11 or later was not found. Run this in a terminal, then start a new session: winget install Python.Python.%sb_newest%"
goto give_up

:given
if exist "%sb_program%" goto run
set "sb_program="
for %%c in ("%SB_PYTHON%" "%SB_PYTHON%.exe") do if not "%%~$PATH:c"=="" set "sb_program=%%~$PATH:c"
if defined sb_program goto run
set "sb_problem=SB_PYTHON does not name a program. Correct it or unset it."

:give_up
if "%~1 %~2"=="hook SessionStart" echo {"systemMessage": "Second Brain: %sb_problem%"}
if "%~1"=="hook" exit /b 0
echo sb: %sb_problem% 1>&2
if not "%~1"=="mcp" exit /b 1
rem The client remembers a server that failed to start, and would report it on every prompt.
set "sb_shell=%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe"
for %%c in (pwsh.exe) do if not "%%~$PATH:c"=="" set "sb_shell=%%~$PATH:c"
"%sb_shell%" -NoProfile -NonInteractive -ExecutionPolicy Bypass -File "%sb_root%\hooks\serve_nothing.ps1"
exit /b %errorlevel%

:run
if "%~1"=="mcp" goto serve
"%sb_program%" %sb_flags% "%sb_root%\second_brain\__main__.py" %*
exit /b %errorlevel%

:serve
"%sb_program%" %sb_flags% "%sb_root%\mcp_server\__main__.py" %2 %3
exit /b %errorlevel%

:recall
if defined sb_program exit /b
if exist "%sb_ours%\%1" set /p sb_program=<"%sb_ours%\%1"
if not defined sb_program exit /b
if "%sb_program:~0,1%"=="~" set "sb_program=%USERPROFILE%%sb_program:~1%"
if not exist "%sb_program%" set "sb_program="
exit /b

rem A bare name would be looked for in the project's folder first.
:on_path
set "sb_candidate=%~$PATH:1"
call :try %2
exit /b

:try
if defined sb_program exit /b
if not defined sb_candidate exit /b
"%sb_candidate%" %1 -I "%sb_root%\hooks\record_python.py" "%sb_ours%\python-cmd" %sb_newest% <nul >nul 2>nul
set "sb_status=%errorlevel%"
if "%sb_status%"=="3" set "sb_spare=%sb_candidate%"
if not "%sb_status%"=="0" exit /b
set "sb_program=%sb_candidate%"
set "sb_flags=%1 -I -S"
exit /b
