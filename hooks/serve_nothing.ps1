# For launch.cmd, when there is no Python: an MCP server with no tools. `sb_problem` says why.
# A batch file cannot do this itself, as it loses lines that it reads from a pipe.
$requests = New-Object System.IO.StreamReader ([Console]::OpenStandardInput())
while ($null -ne ($line = $requests.ReadLine())) {
    try { $request = ConvertFrom-Json $line } catch { continue }
    if ($null -eq $request.id -or -not $request.method) { continue }
    $reply = @{ jsonrpc = '2.0'; id = $request.id }
    if ($request.method -eq 'initialize') {
        $reply.result = @{
            protocolVersion = '2025-11-25'
            capabilities = @{ tools = @{} }
            serverInfo = @{ name = 'second-brain'; version = '0' }
        }
    } elseif ($request.method -eq 'tools/list') {
        $reply.result = @{ tools = @() }
    } elseif ($request.method -ne 'tools/call') {
        $reply.error = @{ code = -32601; message = 'Method not found' }
    } elseif ($request.params.name -eq 'hook') {
        $reply.result = @{ content = @() }
    } else {
        $reply.result = @{ content = @(@{ type = 'text'; text = $env:sb_problem }); isError = $true }
    }
    [Console]::Out.WriteLine((ConvertTo-Json $reply -Depth 5 -Compress))
}
