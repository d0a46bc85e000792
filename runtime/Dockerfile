# The headless runtime. Build it from the repository's root:
#   docker build -f runtime/Dockerfile -t workgate .

FROM rust:1.95.0-trixie AS build
# This records the crates in the binary, where the SBOM scanner looks for them.
RUN cargo install --locked cargo-auditable@0.7.7
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo auditable build --profile dist --locked --package workgate \
    && cp target/dist/workgate /usr/local/bin/

FROM debian:trixie-slim
LABEL org.opencontainers.image.title="Workgate" \
      org.opencontainers.image.description="An MCP server through which coding agents read, patch and run a project" \
      org.opencontainers.image.licenses="MIT"

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/*

# `--user` may name anyone, so HOME is open to all; Workgate makes its own private folder in it.
# Git would refuse a mounted project that shows another owner.
RUN useradd --uid 1000 --user-group --no-create-home workgate \
    && install -d -m 1777 /home/workgate \
    && install -d -o workgate -g workgate /workspace \
    && git config --system safe.directory /workspace

COPY LICENSE /usr/share/doc/workgate/
COPY --from=build /usr/local/bin/workgate /usr/local/bin/

ENV HOME=/home/workgate \
    WORKGATE_HOME=/home/workgate/.workgate
USER 1000:1000
WORKDIR /workspace
EXPOSE 8765
# tini reaps the orphans that commands leave.
ENTRYPOINT ["tini", "--", "workgate"]
CMD ["serve", "--http", "0.0.0.0:8765", "/workspace"]
