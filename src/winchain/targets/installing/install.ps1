# Installs one component from its JSON description: download, check the hash, run, judge the exit code,
# check the installed version. For Windows PowerShell 5.1 and PowerShell 7.
# Exit codes: 0 installed or already there, 1 failed, 10 installed but the machine needs a restart.
# Images keep their layers when this file changes. If they must not, raise REVISIONS in descriptions.py.
param(
    [Parameter(Mandatory = $true)] [string] $Description,
    [string] $Root = '',
    [switch] $Image,
    [switch] $IgnoreRestart,
    [int] $RetrySeconds = 30
)
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'
if (-not $Root) { $Root = $PSScriptRoot }
$OnWindows = [IO.Path]::DirectorySeparatorChar -eq '\'

function Join([string] $Parent, [string] $Child) { [IO.Path]::GetFullPath([IO.Path]::Combine($Parent, $Child)) }

function Hide-Secrets([string] $Text) { $Text -replace '(?<=://)[^/\s]*@', '***@' -replace '(?<=://[^/\s]+/t/)[^/\s]+', '***' }

function Write-Line([string] $Text) { [Console]::Out.WriteLine((Hide-Secrets $Text)) }

function Expand-Places([string] $Text, [switch] $Pattern) {
    [regex]::Replace($Text, '@\{([\w-]+)\}', {
            param($match)
            $name = $match.Groups[1].Value
            if (-not $Places.ContainsKey($name)) { return $match.Value }
            if ($Pattern) { return [WildcardPattern]::Escape($Places[$name]) }
            return $Places[$name]
        })
}

function Find-Files([string] $Pattern) { @(Get-Item -Path (Expand-Places $Pattern -Pattern) -Force -ErrorAction SilentlyContinue) }

# Quotes as CommandLineToArgvW reads. msiexec wants the quotes of NAME=value around the value alone.
function Format-Argument([string] $Word) {
    if ($Word -and $Word -notmatch '[\s"]') { return $Word }
    $name = [regex]::Match($Word, '^\w+=').Value
    $name + '"' + ($Word.Substring($name.Length) -replace '(\\*)"', '$1$1\"' -replace '(\\+)$', '$1$1') + '"'
}

function Invoke-Program([string[]] $Words, [switch] $Installer) {
    $start = New-Object Diagnostics.ProcessStartInfo $Words[0]
    $start.Arguments = (@($Words | Select-Object -Skip 1 | ForEach-Object { Format-Argument $_ }) -join ' ')
    $start.UseShellExecute = $false
    # An installer leaves servers behind that would keep a pipe open for ever.
    $start.RedirectStandardOutput = $start.RedirectStandardError = -not $Installer
    $process = [Diagnostics.Process]::Start($start)
    $text = ''
    if (-not $Installer) {
        $errors = $process.StandardError.ReadToEndAsync()
        $text = $process.StandardOutput.ReadToEnd() + $errors.Result
    }
    $process.WaitForExit()
    @{ Code = $process.ExitCode; Text = $text }
}

function Invoke-Checked([string[]] $Words) {
    $done = Invoke-Program $Words
    if ($done.Code -ne 0) { throw "$([IO.Path]::GetFileName($Words[0])) ended with exit code $($done.Code): $($done.Text)" }
    $done.Text
}

function Get-Login([Uri] $Uri) {
    $parts = @($Uri.UserInfo.Split([char[]]':', 2) | ForEach-Object { [Uri]::UnescapeDataString($_) }) + ''
    New-Object Net.NetworkCredential $parts[0], $parts[1]
}

# By name: 5.1 cannot list env: while two names differ only in case (PowerShell/PowerShell#6305).
function Get-ProxyVariable([string] $Name) {
    $value = [Environment]::GetEnvironmentVariable($Name)
    if (-not $value) { $value = [Environment]::GetEnvironmentVariable($Name.ToUpperInvariant()) }
    "$value"
}

function Save-Address([Uri] $Uri, [string] $Path) {
    $client = New-Object Net.WebClient
    if ($Uri.UserInfo) { $client.Credentials = Get-Login $Uri }
    # PowerShell 5.1 knows only the system's proxy, and not these variables.
    $proxy = Get-ProxyVariable "$($Uri.Scheme)_proxy"
    $direct = @((Get-ProxyVariable 'no_proxy') -split '[,\s]+' |
        ForEach-Object { $_.TrimStart('*', '.') } | Where-Object { $_ -and ".$($Uri.Host)".EndsWith(".$_") })
    if ($proxy -and -not $direct) {
        $address = [Uri]($proxy -replace '^(?!\w+://)', 'http://')
        $client.Proxy = New-Object Net.WebProxy "$($address.Scheme)://$($address.Authority)"
        if ($address.UserInfo) { $client.Proxy.Credentials = Get-Login $address }
    }
    try { $client.DownloadFile($Uri, $Path) } finally { $client.Dispose() }
}

function Save-From([string] $Source, $File, [string] $Path) {
    if ($Source -eq 'pip') {
        $python = Join $Places['python'] $Spec.python
        if ($File.sourceOf) {
            $wanted, $flags = $File.sourceOf, @("--no-binary=$($File.sourceOf.Split('=')[0])")
        }
        else {
            $wheel = [IO.Path]::GetFileNameWithoutExtension($File.filename).Split('-')
            $wanted = "$($wheel[0])==$($wheel[1])"
            $flags = @('--only-binary=:all:', "--platform=$($wheel[-1].Split('.')[-1])", "--abi=$($wheel[-2])",
                "--python-version=$($Spec.pythonVersion)")
        }
        if ($File.index) { $flags += "--index-url=$($File.index)" }
        $request = Join $Temp 'request.txt'
        [IO.File]::WriteAllText($request, "$wanted --hash=sha256:$($File.sha256)")
        Invoke-Checked (@($python, '-m', 'pip', 'download', '--no-deps', '--no-cache-dir') + $flags +
            @('-r', $request, '-d', [IO.Path]::GetDirectoryName($Path))) | Out-Null
    }
    elseif ($Source -eq 'conda') {
        $channel, $rest = $File.channel.Split([char[]]'/', 2)
        $base = [Environment]::GetEnvironmentVariable("WINCHAIN_CHANNEL_$($channel.ToUpperInvariant() -replace '\W', '_')")
        if (-not $base) {
            $settings = Invoke-Checked @((Get-Micromamba), 'config', 'list', 'channel_alias', '--all', '--json')
            $base = ($settings | ConvertFrom-Json).channel_alias.TrimEnd('/') + "/$channel"
        }
        Save-Address "$base/$rest/$($File.filename)" $Path
    }
    elseif ($Source -eq $File.snapshot) {
        Save-Address $Source $Path
        $builds = ([IO.File]::ReadAllText($Path) | ConvertFrom-Json).result
        $build = @($builds | Where-Object { $File.filename.EndsWith("_$($_.architecture).deb") })[0]
        Save-Address ($Source -replace '/mr/binary/.*', "/file/$($build.hash)") $Path
    }
    else { Save-Address $Source $Path }
}

function Get-Checked($File) {
    if (-not $File.sha256) { throw "The lock has no SHA-256 for $($File.filename). Run ``invoke lock`` while connected." }
    $path = Join $Root "downloads/$($File.sha256.Substring(0, 16))/$($File.filename)"
    $Downloads.Add([IO.Path]::GetDirectoryName($path))
    [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path)) | Out-Null
    if ([IO.File]::Exists($path) -and (Get-FileHash -LiteralPath $path).Hash -eq $File.sha256) { return $path }
    $sources = @()
    if ($env:WINCHAIN_MIRROR) { $sources += "$($env:WINCHAIN_MIRROR.TrimEnd('/'))/$($File.mirror)" }
    if ($File.snapshot) {
        if ($env:WINCHAIN_DEBIAN_MIRROR) { $sources += "$env:WINCHAIN_DEBIAN_MIRROR/$($File.channel)/$($File.filename)" }
        elseif (-not $env:WINCHAIN_OFFLINE) { $sources += $File.debian }
        if (-not $env:WINCHAIN_OFFLINE) { $sources += $File.snapshot }
    }
    elseif ($File.channel) { $sources += 'conda' } elseif (-not $File.url) { $sources += 'pip' }
    elseif (-not $env:WINCHAIN_OFFLINE) { $sources += $File.url }
    $problems = @("Cannot get $($File.filename). Check the network, HTTPS_PROXY and WINCHAIN_MIRROR.")
    Write-Line "Downloading $($File.filename)"
    foreach ($source in $sources) {
        foreach ($attempt in 1..3) {
            try { Save-From $source $File $path }
            catch {
                $cause = $_.Exception.GetBaseException().Message
                if ($attempt -lt 3 -and $cause -notmatch '\(4\d\d\)|Could not find') { Start-Sleep -Milliseconds ($RetrySeconds * 100); continue }
                $problems += "${source}: $cause"
                break
            }
            $found = (Get-FileHash -LiteralPath $path).Hash.ToLowerInvariant()
            if ($found -eq $File.sha256) { return $path }
            [IO.File]::Delete($path)
            $problems += "$source has SHA-256 $found, and the lock says $($File.sha256). Nothing was installed."
            break
        }
    }
    throw ($problems -join "`n")
}

function Get-Micromamba {
    $own = @(Get-Command micromamba -CommandType Application -ErrorAction SilentlyContinue)
    if ($own -and -not $Spec.runtime) { return $own[0].Path }
    if (-not $Spec.micromamba) { throw 'Conda packages need micromamba on this machine. Put it on PATH.' }
    if (-not $script:Micromamba) {
        if ($Spec.runtime -and -not [IO.File]::Exists("$env:SystemRoot/System32/vcruntime140_1.dll")) {
            Invoke-Installer (Get-Checked $Spec.runtime) @('/install', '/quiet', '/norestart')
        }
        $script:Micromamba = Join $Temp 'micromamba.exe'
        [IO.File]::Copy((Get-Checked $Spec.micromamba), $script:Micromamba)
        if (-not $OnWindows) { Invoke-Checked @('chmod', '+x', $script:Micromamba) | Out-Null }
    }
    $script:Micromamba
}

function Invoke-Installer([string] $Path, [string[]] $Arguments) {
    $words = @($Path) + $Arguments
    if ($Path.EndsWith('.msi')) { $words = @('msiexec', '/i') + $words }
    # POSIX keeps only the low byte of an exit code.
    $mask = -1
    if (-not $OnWindows) { $mask = 255; Invoke-Checked @('chmod', '+x', $Path) | Out-Null }
    foreach ($attempt in 1..10) {
        $code = (Invoke-Program $words -Installer).Code
        $known = @(3010, 1641, 1618, 1001, 740, 5003, 5008 | Where-Object { ($_ -band $mask) -eq $code }) + $code
        if ($known[0] -in 3010, 1641) { $script:Restart = $true; return }
        if ($code -eq 0) { return }
        # Visual Studio's bootstrapper could not fetch or start its installer.
        if ($known[0] -in 5003, 5008 -and $attempt -lt 3) { Start-Sleep -Seconds $RetrySeconds; continue }
        if ($known[0] -notin 1618, 1001) { break }
        Write-Line "Another installation is under way (exit code $($known[0])). Waiting $RetrySeconds s."
        Start-Sleep -Seconds $RetrySeconds
    }
    $advice = 'Its logs follow.'
    if ($known[0] -eq 740) { $advice = 'It needs an administrator. Run this from an elevated prompt.' }
    if ($known[0] -in 1618, 1001) { $advice = 'Another installation never ended. Restart the machine.' }
    if ($known[0] -in 5003, 5008) { $advice = 'Check the network and the proxy, and restart the machine if that is pending.' }
    throw "$([IO.Path]::GetFileName($Path)) ended with exit code $($known[0]). $advice"
}

function Expand-Zip([string] $Path, [string] $Into) {
    Add-Type -AssemblyName System.IO.Compression.FileSystem
    $zip = [IO.Compression.ZipFile]::OpenRead($Path)
    try {
        foreach ($entry in $zip.Entries) {
            $name = $entry.FullName
            if ($Path -match '\.(vsix|nupkg)$') { $name = [Uri]::UnescapeDataString($name) }
            $target = Get-Renamed $name $Into
            if ($target) { [IO.Compression.ZipFileExtensions]::ExtractToFile($entry, $target, $true) }
        }
    }
    finally { $zip.Dispose() }
}

function Expand-Tar([string] $Path, [string] $Into) {
    $draft = [IO.Directory]::CreateDirectory((Join $Temp ([Guid]::NewGuid().ToString('N').Substring(0, 8)))).FullName
    Invoke-Checked @('tar', '-xf', $Path, '-C', $draft) | Out-Null
    foreach ($file in [IO.Directory]::GetFiles($draft, '*', 'AllDirectories')) {
        [IO.File]::Move($file, (Get-Renamed $file.Substring($draft.Length + 1) $Into))
    }
}

function Get-Renamed([string] $Name, [string] $Into) {
    $Name = $Name.Replace('\', '/')
    if ($Name -match '^/|:|(^|/)\.\.(/|$)') { throw "$Name leads out of its folder." }
    foreach ($rename in $Spec.renames) { $Name = $Name -creplace $rename.pattern, $rename.replacement }
    if (-not $Name -or $Name.EndsWith('/')) { return $null }
    $target = Join $Into $Name
    if (-not $target.StartsWith($Into + [IO.Path]::DirectorySeparatorChar)) { throw "$Name leads out of its folder." }
    [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($target)) | Out-Null
    $target
}

function Assert-Version($Probe) {
    if ($Probe.argv) {
        try { $text = (Invoke-Program @($Probe.argv | ForEach-Object { Expand-Places $_ })).Text } catch { $text = '' }
    }
    elseif ($Probe.file) { $text = (Find-Files $Probe.file | ForEach-Object { [IO.File]::ReadAllText($_.FullName) }) -join "`n" }
    else { $text = (Find-Files $Probe.path | ForEach-Object { $_.FullName.Replace('\', '/') }) -join "`n" }
    $versions = @([regex]::Matches("$text", $Probe.pattern) | ForEach-Object { $_.Groups[1].Value })
    if (-not ($versions | Where-Object { "$_.".StartsWith("$($Probe.expect).") })) {
        $found = (@($versions) + 'missing')[0]
        throw "After the installation $($Probe.component) is $found, and the lock says $($Probe.expect)."
    }
}

function Assert-NothingDisplaced {
    $lists = 'HKLM:\SOFTWARE', 'HKLM:\SOFTWARE\WOW6432Node', 'HKCU:\SOFTWARE' |
    ForEach-Object { "$_\Microsoft\Windows\CurrentVersion\Uninstall\*" }
    foreach ($program in Get-ItemProperty -Path $lists -ErrorAction SilentlyContinue) {
        if ($program.DisplayName -match $Spec.displaces) {
            throw "This installer could remove or move $($program.DisplayName). Uninstall that yourself, or use another host."
        }
    }
}

function Install-Files([string] $Folder) {
    if ($Spec.displaces -and $OnWindows) { Assert-NothingDisplaced }
    $paths = @($Spec.files | ForEach-Object { Get-Checked $_ })
    $arguments = @($Spec.arguments | ForEach-Object { Expand-Places $_ })
    if ($Spec.layout -and $env:WINCHAIN_MIRROR -like 'file:*') {
        $layout = Join ([Uri]$env:WINCHAIN_MIRROR).LocalPath $Spec.layout
        if ([IO.File]::Exists($layout) -and (Get-FileHash -LiteralPath $layout).Hash -eq $Spec.files[0].sha256) {
            $paths = @($layout)
            $arguments += '--noWeb'
        }
    }
    if ($Spec.kind -eq 'installer') { Invoke-Installer $paths[0] $arguments; return }
    if ([IO.Directory]::Exists($Folder)) { Remove-Item -LiteralPath $Folder -Recurse -Force }  # a killed attempt's
    if ($Spec.kind -eq 'conda') {
        $list = Join $Temp 'packages.txt'
        [IO.File]::WriteAllLines($list, [string[]](@('@EXPLICIT') + $paths))
        Invoke-Checked @((Get-Micromamba), 'create', '--yes', '--no-pyc', '--no-rc', '--offline', '--always-copy',
            '--root-prefix', (Join $Temp 'mamba'), '--platform', $Spec.platform, '--prefix', $Folder, '--file', $list) | Out-Null
        $licenses = [IO.Directory]::CreateDirectory((Join $Folder 'licenses')).FullName
        foreach ($texts in @(Get-ChildItem -LiteralPath (Join $Temp 'mamba') -Recurse -Directory -Filter 'licenses')) {
            if ($texts.Parent.Name -eq 'info') {
                Copy-Item -LiteralPath $texts.FullName -Destination (Join $licenses $texts.Parent.Parent.Name) -Recurse
            }
        }
        return
    }
    [IO.Directory]::CreateDirectory($Folder) | Out-Null
    if ($Spec.kind -eq 'git') {
        $git = @((Join $Places['git'] $Spec.git), '-c', 'core.longpaths=true', '-C', $Folder)
        Invoke-Checked ($git + 'init') | Out-Null
        $address = $arguments[0]
        if ($env:WINCHAIN_MIRROR) {
            $mirrored = $env:WINCHAIN_MIRROR.TrimEnd('/') + ($address -replace '^\w+:/', '')
            if ($env:WINCHAIN_OFFLINE -or (Invoke-Program ($git + @('ls-remote', $mirrored))).Code -eq 0) { $address = $mirrored }
        }
        if ((Invoke-Program ($git + @('fetch', '--depth=1', $address, $arguments[1]))).Code -ne 0) {
            Invoke-Checked ($git + @('fetch', $address, '+refs/heads/*:refs/remotes/origin/*')) | Out-Null
        }
        Invoke-Checked ($git + @('checkout', '--detach', $arguments[1])) | Out-Null
        [IO.File]::Delete((Join $Folder '.git/FETCH_HEAD'))  # it names the mirror
    }
    foreach ($path in $paths) {
        if ($Spec.kind -eq 'files') { [IO.File]::Copy($path, (Join $Folder ([IO.Path]::GetFileName($path)))) }
        elseif ($path -match '\.(tar(\.\w+)?|tgz|txz|tbz2?)$') { Expand-Tar $path $Folder }
        else { Expand-Zip $path $Folder }
    }
    foreach ($file in $Spec.made) {
        $path = Join $Folder $file.name
        [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path)) | Out-Null
        [IO.File]::WriteAllText($path, $file.text)
    }
    foreach ($pattern in $Spec.holds) {
        $found = [IO.Directory]::EnumerateFiles($Folder, '*', 'AllDirectories') |
        Where-Object { $_.Substring($Folder.Length + 1).Replace('\', '/') -like $pattern } | Select-Object -First 1
        if (-not $found) { throw "The files of $($Spec.name) $($Spec.version) lack $pattern. Nothing was installed." }
    }
}

# Docker leaves only its proxy arguments out of an image's history and cache keys, so mirrors ride in one.
if ($env:FTP_PROXY -like 'winchain:*') {
    $given = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($env:FTP_PROXY.Substring(9))) | ConvertFrom-Json
    $env:FTP_PROXY = $null
    foreach ($setting in $given.PSObject.Properties) { [Environment]::SetEnvironmentVariable($setting.Name, $setting.Value) }
}
if ($PSVersionTable.PSVersion.Major -lt 6) { [Net.ServicePointManager]::SecurityProtocol = [Net.SecurityProtocolType]::Tls12 }

$Spec = [IO.File]::ReadAllText((Join (Get-Location).ProviderPath $Description)) | ConvertFrom-Json
$Root = Join (Get-Location).ProviderPath $Root
$Temp = Join ([IO.Path]::GetTempPath()) "winchain-$PID"
$Downloads = New-Object 'Collections.Generic.List[string]'
$Places = @{ temp = $Temp; exe = ''; 'program-files-x86' = "${env:ProgramFiles(x86)}" }
if ($OnWindows) { $Places['exe'] = '.exe' }
foreach ($tool in $Spec.tools.PSObject.Properties) { $Places[$tool.Name] = Join $Root "tools/$($tool.Value)" }
$script:Restart = $false
$script:Micromamba = $null
$lock = $null
try {
    if ($Image -and $Spec.licence -and $env:ACCEPT_LICENSES -ne 'yes') {
        throw "$($Spec.name) is under $($Spec.licence). To accept it, build with --build-arg ACCEPT_LICENSES=yes."
    }
    [IO.Directory]::CreateDirectory($Temp) | Out-Null
    $env:TEMP = $env:TMP = $Temp  # installers write their logs and leftovers there
    $folder = $Places[$Spec.name]
    if ($folder) {
        [IO.Directory]::CreateDirectory((Join $Root 'tools')) | Out-Null
        while (-not $lock) {
            try { $lock = [IO.File]::Open((Join $Root 'tools/install.lock'), 'OpenOrCreate', 'Write', 'None') }
            catch [IO.IOException] { Write-Line "Waiting for another installation: $($_.Exception.Message)"; Start-Sleep -Seconds 5 }
        }
        $marker = Join $folder '.winchain-installed'
        if ([IO.File]::Exists($marker) -and $Spec.kind -ne 'installer') { Write-Line "$($Spec.name) is there already."; exit 0 }
        Write-Line "Installing $($Spec.name) $($Spec.version)"
        try {
            Install-Files $folder
            foreach ($probe in $Spec.probes) { Assert-Version $probe }
        }
        catch {
            if ($Spec.kind -ne 'installer') { Remove-Item -LiteralPath $folder -Recurse -Force -ErrorAction SilentlyContinue }
            throw
        }
    }
    foreach ($command in $Spec.commands) { Invoke-Checked @($command.argv | ForEach-Object { Expand-Places $_ }) | Out-Null }
    if ($folder) {
        [IO.Directory]::CreateDirectory($folder) | Out-Null
        [IO.File]::WriteAllText($marker, $Spec.version)
    }
    if ($script:Restart -and $IgnoreRestart) { Write-Line "warning: The installer asks for a restart. $($Spec.name) has passed its checks without one." }
    elseif ($script:Restart -and -not $Image) { Write-Line 'The machine needs a restart.'; exit 10 }
}
catch {
    Write-Line "error: $($_.Exception.Message)"
    foreach ($log in @($Spec.logs | ForEach-Object { Find-Files $_ })) {
        Write-Line "---- the end of $($log.Name)"
        Get-Content -LiteralPath $log.FullName -Tail 60 | ForEach-Object { Write-Line $_ }
    }
    exit 1
}
finally {
    foreach ($leftover in @($Downloads) + $Temp) { Remove-Item -LiteralPath $leftover -Recurse -Force -ErrorAction SilentlyContinue }
    if ($lock) { $lock.Dispose() }
}
exit 0
