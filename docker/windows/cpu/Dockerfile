# Written by `invoke image` from toolchains.toml. Edit that file, and not this one.
#
#   docker build --memory 8g --build-arg ACCEPT_LICENSES=yes .
#
# Proxies go in as --build-arg HTTPS_PROXY=..., which Docker keeps out of the image.
# The lock has no digest for this tag yet.
FROM mcr.microsoft.com/windows/servercore:ltsc2022
ARG ACCEPT_LICENSES
WORKDIR /winchain
COPY install.ps1 ./

# long-paths
COPY long-paths.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "long-paths.json"]
LABEL winchain.layer="f016924c5329c45b"

# vs 17.14.45 (toolset 14.42)
COPY vs.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "vs.json"]
LABEL winchain.layer="3f44c34dc83915fc"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="b6077213aef2b694"

# mkl 2026.2.0
COPY mkl.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="b357c348748b9b74"

# git 2.55.0
COPY git.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "git.json"]
LABEL winchain.layer="508179cd9733841f"

# libuv 1.52.1
COPY libuv.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "libuv.json"]
LABEL winchain.layer="6c7a89728d5b3a4a"

# cmake 4.5.1
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="bd7ef1c57b06352a"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="15ba598a81d4f236"

# sccache 0.20.1
COPY sccache.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "sccache.json"]
LABEL winchain.layer="6933249c64f86950"

# requirements py3.12
COPY requirements.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "requirements.json"]
LABEL winchain.layer="aafa080b10976235"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="aafa080b10976235" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="17.14.45 (toolset 14.42)" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.0" \
      winchain.pin.git="2.55.0" \
      winchain.pin.libuv="1.52.1" \
      winchain.pin.cmake="4.5.1" \
      winchain.pin.ninja="1.13.2" \
      winchain.pin.sccache="0.20.1" \
      winchain.pin.requirements="py3.12"
