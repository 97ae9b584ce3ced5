name: Install winchain
description: Installs winchain from where [ci] in toolchains.toml says, and keeps its downloads and sccache's files.
inputs:
  cache:
    description: A name for what this job builds. Without one, nothing is cached.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - shell: python
      run: |
        import pathlib, subprocess, sys, tomllib
        settings = tomllib.loads(pathlib.Path("toolchains.toml").read_text("utf-8-sig"))
        wanted = settings.get("ci", {}).get("install") or sys.exit("Set install under [ci] in toolchains.toml.")
        subprocess.check_call([sys.executable, "-m", "pip", "install", wanted])
    - if: inputs.cache
      shell: python
      run: |
        import hashlib, os, pathlib
        lock = pathlib.Path("toolchains.toml").read_bytes().replace(b"\r\n", b"\n").partition(b"\n[lock.")[2]
        folder = pathlib.Path(os.environ["RUNNER_TOOL_CACHE"], "winchain")
        with open(os.environ["GITHUB_ENV"], "a", encoding="utf-8") as variables:
            print(f"WINCHAIN_LOCK={hashlib.sha256(lock).hexdigest()[:16]}", file=variables)
            print(f"WINCHAIN_CACHE={folder}", file=variables)
            print(f"SCCACHE_DIR={folder / 'sccache'}", file=variables)
    # The downloads, and not the unpacked tools, which are several times as large.
    - if: inputs.cache
      uses: actions/cache@v5
      with:
        path: ${{ env.WINCHAIN_CACHE }}/files
        key: winchain-store-${{ runner.os }}-${{ inputs.cache }}-${{ env.WINCHAIN_LOCK }}
    # A cache entry never changes, so each commit saves one of its own, and starts from the latest for this lock.
    - if: inputs.cache
      uses: actions/cache@v5
      with:
        path: ${{ env.SCCACHE_DIR }}
        key: winchain-sccache-${{ runner.os }}-${{ inputs.cache }}-${{ env.WINCHAIN_LOCK }}-${{ github.sha }}
        restore-keys: winchain-sccache-${{ runner.os }}-${{ inputs.cache }}-${{ env.WINCHAIN_LOCK }}-
