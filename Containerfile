# The image for `gangway manifest volcano`. It runs modules and HPL, and holds no compiler.
#   podman build -t gangway .        or        docker build -f Containerfile -t gangway .

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package gangway

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends libopenblas0-pthread \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home gangway \
    && install -d -o gangway -g gangway /work
COPY --from=build /source/target/release/gangway /usr/local/bin/gangway
USER 10001
WORKDIR /work
ENTRYPOINT ["gangway"]
