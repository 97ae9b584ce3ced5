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

# vs 16.11.63 (toolset 14.29)
COPY vs.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "vs.json"]
LABEL winchain.layer="dc9e058fb659fac6"

# cuda 12.6.3
COPY cuda.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cuda.json"]
LABEL winchain.layer="8a332f2d0dd09852"

# cudnn 9.14.0 (cuda12)
COPY cudnn.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cudnn.json"]
LABEL winchain.layer="a1201d1388a78b5c"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="f4aab3e4b0c15319"

# git 2.55.0
COPY git.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "git.json"]
LABEL winchain.layer="9c76102bf45584ab"

# cmake 3.31.10
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="f89947601f58b69b"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="bf9983cb12b816c7"

# requirements py3.12
COPY requirements.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "requirements.json"]
LABEL winchain.layer="dc647032c7d1d7e9"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="dc647032c7d1d7e9" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="16.11.63 (toolset 14.29)" \
      winchain.pin.cuda="12.6.3" \
      winchain.pin.cudnn="9.14.0 (cuda12)" \
      winchain.pin.python="3.12.14" \
      winchain.pin.git="2.55.0" \
      winchain.pin.cmake="3.31.10" \
      winchain.pin.ninja="1.13.2" \
      winchain.pin.requirements="py3.12"
