# Prints what winchain needs to know about this machine, as JSON. It changes nothing.
param($given)
$ErrorActionPreference = 'SilentlyContinue'
$windows = $env:OS -eq 'Windows_NT'
$programs = "${env:ProgramFiles(x86)}"
$system = "$env:SystemRoot/System32"  # Git's prompt puts another whoami.exe first on PATH
$root = $given.root
if (-not $root) { $root = "$env:SystemDrive/winchain" }
$root = [IO.Path]::GetFullPath($root)

function Get-Output([string] $Program, [string[]] $Words) {
    $found = @(Get-Command -Name ([WildcardPattern]::Escape($Program)) -CommandType Application)
    if ($found) { (& $found[0].Path @Words 2>$null) -join "`n" } else { '' }
}

# The names of the folders in $Parent that hold $Child.
function Get-Holders([string] $Parent, [string] $Child) {
    , @(Get-ChildItem -LiteralPath $Parent -Directory | Where-Object { Test-Path -LiteralPath "$($_.FullName)/$Child" } |
        ForEach-Object { $_.Name })
}

function Test-Switch([string] $Key, [string] $Name) { (Get-Output "$system/reg.exe" @('query', $Key, '/v', $Name)) -match 'REG_DWORD\s+0x1\b' }

$existing = $root
while ($existing -and -not [IO.Directory]::Exists($existing)) { $existing = [IO.Path]::GetDirectoryName($existing) }
$facts = @{
    root       = $root
    powershell = (Get-Process -Id $PID).Path
    tools      = Get-Holders "$root/tools" '.winchain-installed'
    runners    = @(Get-ChildItem -LiteralPath $root -Filter 'runner-*.pyz' | ForEach-Object { $_.Name })
    free_disk  = [long](New-Object IO.DriveInfo $existing).AvailableFreeSpace
    path_length = "$env:PATH".Length
    # By name: 5.1 cannot list env: while two names differ only in case.
    proxies    = @('HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy' | Where-Object { -not $windows -or $_ -cmatch 'PROXY' } |
        ForEach-Object { "$_=$([Environment]::GetEnvironmentVariable($_) -replace '[^/]*@', '***@')" } | Where-Object { $_ -match '=.' })
}
if ([IO.File]::Exists('/proc/meminfo')) { $facts.memory = 1024 * [long]([IO.File]::ReadAllText('/proc/meminfo') -split '\s+')[1] }
else { $facts.memory = [long](Get-CimInstance Win32_ComputerSystem).TotalPhysicalMemory }
if (-not $windows) { $facts.platform = 'linux-' + ((Get-Output uname @('-m')) -replace 'x86_64', '64') }
else {
    $facts.platform = 'win-64'
    if ($env:PROCESSOR_IDENTIFIER -like 'ARM*') { $facts.platform = 'win-arm64' }
    $facts.vc_runtime = [IO.File]::Exists("$system/vcruntime140_1.dll")
}
if ($given.everything) {
    $facts.docker = (Get-Output docker @('version', '--format', '{{.Server.Os}}')).Trim()
    $facts.driver = ((Get-Output nvidia-smi @('--query-gpu=driver_version', '--format=csv,noheader')) -split "`n")[0].Trim()
}
if ($given.everything -and $windows) {
    [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false
    $listed = Get-Output "$programs/Microsoft Visual Studio/Installer/vswhere.exe" @('-all', '-products', '*', '-sort', '-format', 'json', '-utf8')
    $facts.studios = @(foreach ($studio in ("$listed " | ConvertFrom-Json)) {
            if (-not $studio.catalog) { continue }
            @{
                path     = $studio.installationPath
                version  = $studio.catalog.productDisplayVersion.Split(' ')[0]
                toolsets = Get-Holders "$($studio.installationPath)/VC/Tools/MSVC" 'bin'
            }
        })
    $facts.sdks = Get-Holders "$programs/Windows Kits/10/Include" 'um'
    $facts.oneapi = Get-Holders "$programs/Intel/oneAPI/compiler" 'env/vars.bat'
    $facts.other_cuda = Get-Holders "$env:ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA" 'bin'
    $facts.long_paths = Test-Switch 'HKLM\SYSTEM\CurrentControlSet\Control\FileSystem' 'LongPathsEnabled'
    $facts.developer_mode = Test-Switch 'HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\AppModelUnlock' 'AllowDevelopmentWithoutDevLicense'
    $facts.git = "$(@(Get-Command git -CommandType Application)[0].Path)"
    $facts.git_long_paths = (Get-Output git @('config', '--bool', 'core.longpaths')).Trim() -eq 'true'
    $policies = @(Get-ExecutionPolicy -List | Where-Object { "$($_.Scope)" -ne 'Process' -and "$($_.ExecutionPolicy)" -ne 'Undefined' })
    $facts.execution_policy = "$((@($policies | ForEach-Object { $_.ExecutionPolicy }) + 'Undefined')[0])"
    # The high and the system integrity levels, by their SIDs, which are not translated.
    $facts.elevated = (Get-Output "$system/whoami.exe" @('/groups')) -match 'S-1-16-(12288|16384)'
    $facts.restart_pending = [bool]@('Component Based Servicing\RebootPending', 'WindowsUpdate\Auto Update\RebootRequired' | Where-Object {
            Get-Output "$system/reg.exe" @('query', "HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\$_") | Out-Null
            $LASTEXITCODE -eq 0 })
}
$bytes = [Text.Encoding]::UTF8.GetBytes(($facts | ConvertTo-Json -Depth 5 -Compress))
$output = [Console]::OpenStandardOutput()
$output.Write($bytes, 0, $bytes.Length)
$output.Flush()
