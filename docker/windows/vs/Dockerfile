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

# vs 17.14.45 (toolset 14.44)
COPY vs.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "vs.json"]
LABEL winchain.layer="d8837f6c16ec6ee8"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="e1c9a3aa1a4098c0"

# mkl 2026.2.2
COPY mkl.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="013833f953ec44e0"

# cmake 4.5.2
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="f8511b5f510a1ad9"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="c559dd4ffbc94921"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="c559dd4ffbc94921" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="17.14.45 (toolset 14.44)" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.2" \
      winchain.pin.cmake="4.5.2" \
      winchain.pin.ninja="1.13.2"
