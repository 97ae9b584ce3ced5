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

# cuda 12.6.3
COPY cuda.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cuda.json"]
LABEL winchain.layer="0b0593132e49737f"

# cudnn 9.10.2 (cuda12)
COPY cudnn.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cudnn.json"]
LABEL winchain.layer="21d4d0e5317d6369"

# python 3.12.14
COPY python.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="f5d7f098015bbb69"

# mkl 2026.2.0
COPY mkl.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="ce56f16af75c6141"

# git 2.55.0
COPY git.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "git.json"]
LABEL winchain.layer="bdc69519ba87a025"

# libuv 1.52.1
COPY libuv.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "libuv.json"]
LABEL winchain.layer="b26e3109fca6bfd5"

# cmake 4.5.1
COPY cmake.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="568cee8a2032bc69"

# ninja 1.13.2
COPY ninja.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="622256125988a961"

# sccache 0.20.1
COPY sccache.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "sccache.json"]
LABEL winchain.layer="507601bab6b92ce1"

# requirements py3.12
COPY requirements.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "requirements.json"]
LABEL winchain.layer="4e47cbefcb79d82c"

# magma 2.5.4
COPY magma.json ./
RUN ["powershell", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "magma.json"]
LABEL winchain.layer="4d96b6b3cc7bb809"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="4d96b6b3cc7bb809" \
      winchain.pin.windows="ltsc2022" \
      winchain.pin.vs="17.14.45 (toolset 14.42)" \
      winchain.pin.cuda="12.6.3" \
      winchain.pin.cudnn="9.10.2 (cuda12)" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.0" \
      winchain.pin.git="2.55.0" \
      winchain.pin.libuv="1.52.1" \
      winchain.pin.cmake="4.5.1" \
      winchain.pin.ninja="1.13.2" \
      winchain.pin.sccache="0.20.1" \
      winchain.pin.requirements="py3.12" \
      winchain.pin.magma="2.5.4"
