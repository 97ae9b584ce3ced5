# Written by `invoke image` from toolchains.toml. Edit that file, and not this one.
#
#   docker build .
#
# Proxies go in as --build-arg HTTPS_PROXY=..., which Docker keeps out of the image.
# To pin the base, add its @sha256:.
FROM mcr.microsoft.com/dotnet/sdk:10.0
USER 0
ARG ACCEPT_LICENSES
WORKDIR /winchain
COPY install.ps1 ./

# gcc 15.2.0
COPY gcc.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "gcc.json"]
LABEL winchain.layer="9505a43a7202b2ce"

# wine 10.0+deb13.8
COPY wine.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "wine.json"]
LABEL winchain.layer="98744d7127172e97"

# python 3.12.14
COPY python.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "python.json"]
LABEL winchain.layer="da619150ba0e1be0"

# mkl 2026.2.2
COPY mkl.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "mkl.json"]
LABEL winchain.layer="dff5b3fd51fb6feb"

# cmake 4.5.1
COPY cmake.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "cmake.json"]
LABEL winchain.layer="bc79ed11d0c82983"

# ninja 1.13.2
COPY ninja.json ./
RUN ["pwsh", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", "install.ps1", "-Image", "ninja.json"]
LABEL winchain.layer="3316c3dd9bffd9f2"

# Last, so that a changed label rebuilds nothing.
LABEL winchain.pins="3316c3dd9bffd9f2" \
      winchain.pin.linux="mcr.microsoft.com-dotnet-sdk-10.0" \
      winchain.pin.gcc="15.2.0" \
      winchain.pin.wine="10.0+deb13.8" \
      winchain.pin.python="3.12.14" \
      winchain.pin.mkl="2026.2.2" \
      winchain.pin.cmake="4.5.1" \
      winchain.pin.ninja="1.13.2"
