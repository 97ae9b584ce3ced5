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

# oneapi 2026.1.1.32
COPY oneapi.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "oneapi.json"]
LABEL winchain.layer="8856e5e0218686dd"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="c91f93bf3cb29986"

# mkl 2026.2.0
COPY mkl.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="c6e3dda4760ca242"

# git 2.55.0
COPY git.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "git.json"]
LABEL winchain.layer="deb9867d291a9856"

# libuv 1.52.1
COPY libuv.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "libuv.json"]
LABEL winchain.layer="caee712ab4e0f829"

# cmake 4.5.1
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="2de82e568a40b2a5"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="2f5bc1bb4dc533ac"

# requirements py3.12
COPY requirements.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "requirements.json"]
LABEL winchain.layer="1f156e51e8949f52"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="1f156e51e8949f52" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="17.14.45 (toolset 14.42)" \
      winchain.pin.oneapi="2026.1.1.32" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.0" \
      winchain.pin.git="2.55.0" \
      winchain.pin.libuv="1.52.1" \
      winchain.pin.cmake="4.5.1" \
      winchain.pin.ninja="1.13.2" \
      winchain.pin.requirements="py3.12"
