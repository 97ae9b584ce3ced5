# What has never run anywhere else: winchain on Windows, with MSVC, WinRM, SSH and Windows containers.
# Set the repository variable WINCHAIN_ACCEPT_LICENSES to msvc,vs,oneapi,cuda,cudnn.
name: Windows
on: [push, pull_request, workflow_dispatch]
permissions:
  contents: read
env:
  WINCHAIN_ACCEPT_LICENSES: ${{ vars.WINCHAIN_ACCEPT_LICENSES }}
jobs:
  suite:
    runs-on: windows-2022
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - run: python -m pip install -e ".[dev]"
      - name: Record the pins that the lock leaves out
        run: winchain lock
      - run: winchain image --write-only
      - run: nox -s test-demo test-demo-host
      - run: pytest

  msvc:
    needs: suite
    if: ${{ !cancelled() }}
    runs-on: windows-2022
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        compiler: [msvc, vs]
        target: [local, self, ssh-cmd, ssh-powershell, docker]
    env:
      COMPILER: ${{ matrix.compiler }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - name: Open WinRM to this machine
        if: matrix.target == 'self'
        shell: powershell
        run: |
          $password = "Aa1-$([Guid]::NewGuid())"
          "::add-mask::$password"
          [IO.File]::AppendAllText($env:GITHUB_ENV, "WINCHAIN_PASSWORD=$password`n")
          New-LocalUser builder -Password (ConvertTo-SecureString $password -AsPlainText -Force) | Out-Null
          Add-LocalGroupMember Administrators builder
          Enable-PSRemoting -SkipNetworkProfileCheck -Force
          $certificate = New-SelfSignedCertificate -DnsName localhost -CertStoreLocation Cert:\LocalMachine\My
          Get-ChildItem WSMan:\localhost\Listener | Where-Object Keys -Contains 'Transport=HTTPS' | Remove-Item -Recurse
          New-Item WSMan:\localhost\Listener -Transport HTTPS -Address * -CertificateThumbPrint $certificate.Thumbprint -Force
          $text = [Convert]::ToBase64String($certificate.RawData, 'InsertLineBreaks')
          Set-Content self.pem "-----BEGIN CERTIFICATE-----`n$text`n-----END CERTIFICATE-----"
          Add-Content toolchains.toml "`n[host.self]`nwinrm = 'https://localhost:5986'`nuser = 'builder'`nca = 'self.pem'"
      - name: Open SSH to this machine
        if: startsWith(matrix.target, 'ssh')
        shell: powershell
        run: |
          Add-WindowsCapability -Online -Name OpenSSH.Server~~~~0.0.1.0 | Out-Null
          Start-Service sshd
          if ($env:TARGET -eq 'ssh-powershell') {
            Set-ItemProperty HKLM:\SOFTWARE\OpenSSH DefaultShell (Get-Command powershell).Path
          }
          New-Item -ItemType Directory -Force ~/.ssh | Out-Null
          ssh-keygen -q -t ed25519 -N '""' -f $HOME/.ssh/id_ed25519
          $keys = "$env:ProgramData\ssh\administrators_authorized_keys"
          Copy-Item ~/.ssh/id_ed25519.pub $keys
          icacls $keys /inheritance:r /grant Administrators:F /grant SYSTEM:F
          Add-Content ~/.ssh/known_hosts "localhost $(Get-Content $env:ProgramData\ssh\ssh_host_ed25519_key.pub)"
          Add-Content toolchains.toml "`n[host.$env:TARGET]`nssh = 'localhost'"
      - if: matrix.target != 'docker'
        run: winchain provision $env:COMPILER --on $env:TARGET --yes --ignore-restart
      - if: matrix.target != 'docker'
        run: winchain doctor $env:COMPILER --on $env:TARGET
      - run: winchain prove $env:COMPILER --on $env:TARGET
      - run: winchain test "demo-$env:COMPILER" --on $env:TARGET
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: demo-${{ matrix.compiler }}-${{ matrix.target }}
          path: dist/demo-${{ matrix.compiler }}

  msvc-under-wine:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - run: winchain prove msvc
      - run: winchain test demo-msvc

  vendors:
    needs: suite
    if: ${{ !cancelled() }}
    runs-on: windows-2022
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        include:
          - { toolchain: xpu, example: sycl }
          - { toolchain: cuda, example: cuda }
    env:
      TOOLCHAIN: ${{ matrix.toolchain }}
      EXAMPLE: ${{ matrix.example }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/winchain
      - run: winchain provision $env:TOOLCHAIN --yes --ignore-restart
      - run: winchain prove $env:TOOLCHAIN --on local
      - run: winchain test $env:EXAMPLE --on local
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.toolchain }}
          path: dist
