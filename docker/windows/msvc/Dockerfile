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

# msvc 14.44.35228
COPY msvc.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "msvc.json"]
LABEL winchain.layer="6bf45d99ca60089b"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="ca755db41706955c"

# mkl 2026.2.2
COPY mkl.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="f241f6cb0f12a5d4"

# cmake 4.5.1
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="d4b731baa6a0014a"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="1b931cb7fade8460"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="1b931cb7fade8460" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.msvc="14.44.35228" \
      winchain.pin.wine="10.0+deb13.8" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.2" \
      winchain.pin.cmake="4.5.1" \
      winchain.pin.ninja="1.13.2"
