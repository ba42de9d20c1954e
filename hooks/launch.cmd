@echo off
rem The launcher for Windows, where the client starts the MCP server without a POSIX shell.
setlocal
set "package=second_brain"
set arguments=%*
if "%~1"=="mcp" set "package=mcp_server"
if "%~1"=="mcp" set arguments=%2
set "main=%~dp0..\%package%\__main__.py"
if defined SB_PYTHON goto given

set "caches=%USERPROFILE%\.cache"
if defined XDG_CACHE_HOME set "caches=%XDG_CACHE_HOME%"
set "python="
if exist "%caches%\second-brain\python" set /p python=<"%caches%\second-brain\python"
if exist "%python%" goto found

set "python="
for %%c in ("py -3" python python3) do if not defined python (
    for /f "delims=" %%p in ('%%~c -I -c "import sys; assert sys.version_info >= (3, 11); print(sys._base_executable)" 2^>nul') do set "python=%%p"
)
if defined python goto found
echo sb: Python 3.11 or later was not found. Install it, then start a new session. 1>&2
if "%~1"=="hook" exit /b 0
exit /b 1

:found
"%python%" -I -S "%main%" %arguments%
exit /b %errorlevel%

:given
"%SB_PYTHON%" -I "%main%" %arguments%
exit /b %errorlevel%
