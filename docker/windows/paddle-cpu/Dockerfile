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

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="fe3208affdb17df5"

# git 2.55.0
COPY git.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "git.json"]
LABEL winchain.layer="a489f5c54a0e6046"

# cmake 3.31.10
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="4e466fd9b628a456"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="a82db8c1f05c5c10"

# requirements py3.12
COPY requirements.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "requirements.json"]
LABEL winchain.layer="fa1ad399e03a49d8"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="fa1ad399e03a49d8" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="16.11.63 (toolset 14.29)" \
      winchain.pin.python="3.12.14" \
      winchain.pin.git="2.55.0" \
      winchain.pin.cmake="3.31.10" \
      winchain.pin.ninja="1.13.2" \
      winchain.pin.requirements="py3.12"
