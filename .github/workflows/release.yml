# Releases the version in Cargo.toml unless it is published already. See docs/releasing.md.
name: release

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release-${{ github.ref }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  plan:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ steps.plan.outputs.version }}
      due: ${{ steps.plan.outputs.due }}
      image: ${{ steps.image.outputs.name }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: plan
        run: .github/release/plan | tee -a "$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
      - id: image
        run: echo "name=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"

  binary:
    name: binary (${{ matrix.target }})
    needs: plan
    if: needs.plan.outputs.due == 'true'
    strategy:
      fail-fast: false
      matrix:
        include:
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
          - target: aarch64-apple-darwin
            runner: macos-15
          - target: x86_64-apple-darwin
            runner: macos-15-intel
          - target: x86_64-pc-windows-msvc
            runner: windows-2025
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      NAME: workgate-${{ needs.plan.outputs.version }}-${{ matrix.target }}
      # The Windows runner has no NASM.
      AWS_LC_SYS_PREBUILT_NASM: 1
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: runtime/package
      - name: Pack
        run: |
          mkdir dist "$NAME"
          cp LICENSE README.md "$NAME"
          if [[ $RUNNER_OS == Windows ]]; then
            cp target/packages/workgate.exe "$NAME"
            7z a "dist/$NAME.zip" "$NAME"
          else
            cp target/packages/workgate "$NAME"
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi
          cp target/packages/*.whl target/packages/workgate-[a-z]*.tgz dist
      - name: Add npm's launcher, which is the same for all
        if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: cp target/packages/workgate-[0-9]*.tgz dist
      - uses: actions/upload-artifact@v7
        with:
          name: files-${{ matrix.target }}
          path: dist/*
          if-no-files-found: error
          overwrite: true

  deb:
    name: deb (${{ matrix.arch }})
    needs: plan
    if: needs.plan.outputs.due == 'true'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - name: Install the system libraries
        run: |
          sudo apt-get update
          xargs -a desktop/packaging/build-depends \
            sudo apt-get install --yes --no-install-recommends dpkg-dev
      - run: desktop/package
      # GitHub would rename a file with a pre-release's "~", and the checksums would not name it.
      - name: Collect
        run: |
          mkdir dist
          for file in target/deb/*.deb; do
            cp "$file" "dist/$(basename "$file" | tr '~' .)"
          done
      - uses: actions/upload-artifact@v7
        with:
          name: files-deb-${{ matrix.arch }}
          path: dist/*
          if-no-files-found: error
          overwrite: true

  sbom:
    needs: plan
    if: needs.plan.outputs.due == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # A scan of the whole checkout would list the tests' tools too.
      - name: Collect the lock files
        run: |
          mkdir locks dist
          git ls-files -z Cargo.lock 'desktop/*package-lock.json' | xargs -0 cp --parents -t locks
      - uses: anchore/sbom-action@v0
        with:
          path: locks
          format: spdx-json
          output-file: dist/workgate-${{ needs.plan.outputs.version }}.spdx.json
          upload-artifact: false
          upload-release-assets: false
        env:
          SYFT_SOURCE_NAME: workgate
          SYFT_SOURCE_VERSION: ${{ needs.plan.outputs.version }}
      - uses: actions/upload-artifact@v7
        with:
          name: files-sbom
          path: dist/*
          if-no-files-found: error
          overwrite: true

  # Pushes each architecture without a tag; `publish` joins and names them.
  image:
    name: image (${{ matrix.arch }})
    needs: plan
    if: needs.plan.outputs.due == 'true'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.plan.outputs.image }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: build
        uses: docker/build-push-action@v7
        with:
          context: .
          file: runtime/Dockerfile
          platforms: linux/${{ matrix.arch }}
          provenance: mode=max
          sbom: true
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ needs.plan.outputs.version }}
          outputs: type=image,name=${{ env.IMAGE }},push-by-digest=true,name-canonical=true,push=true
      - name: Try it as a user that it does not know
        run: |
          docker run --rm --user 4321:4321 "$IMAGE@$DIGEST" call check_exec_environment
          echo "$IMAGE@$DIGEST" > "$ARCH.txt"
        env:
          ARCH: ${{ matrix.arch }}
          DIGEST: ${{ steps.build.outputs.digest }}
      - uses: actions/upload-artifact@v7
        with:
          name: image-${{ matrix.arch }}
          path: ${{ matrix.arch }}.txt
          if-no-files-found: error
          overwrite: true

  # One job, so that a second attempt takes the files, the image and the tag from the same commit.
  publish:
    needs: [plan, binary, deb, sbom, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    env:
      IMAGE: ${{ needs.plan.outputs.image }}
      VERSION: ${{ needs.plan.outputs.version }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      # Re-running failed jobs keeps the first plan, however much has been published since.
      - id: plan
        name: Plan again
        run: .github/release/plan | tee -a "$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Leave a published version alone
        if: steps.plan.outputs.due != 'true'
        run: |
          echo "::error::Version $VERSION has been published since this run began."
          exit 1

      - uses: actions/download-artifact@v8
        with:
          pattern: files-*
          path: dist
          merge-multiple: true
      - name: Write the checksums
        working-directory: dist
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
      - name: Attest the files' provenance
        uses: actions/attest@v4
        with:
          subject-path: dist/*
      - name: Attest the files' SBOM
        uses: actions/attest@v4
        with:
          subject-path: |
            dist/*.deb
            dist/*.tar.gz
            dist/*.tgz
            dist/*.whl
            dist/*.zip
          sbom-path: dist/workgate-${{ env.VERSION }}.spdx.json
      - run: .github/release/draft "$VERSION" dist
        env:
          GH_TOKEN: ${{ github.token }}

      - uses: actions/download-artifact@v8
        with:
          pattern: image-*
          path: images
          merge-multiple: true
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: index
        name: Join and tag the images
        run: |
          tags=(--tag "$IMAGE:$VERSION")
          [[ $LATEST != true ]] || tags+=(--tag "$IMAGE:latest")
          cat images/*.txt | xargs docker buildx imagetools create "${tags[@]}"
          docker buildx imagetools inspect "$IMAGE:$VERSION" --format '{{json .Manifest}}' |
            jq -r '"digest=" + .digest' >> "$GITHUB_OUTPUT"
        env:
          LATEST: ${{ steps.plan.outputs.latest }}
      - name: Attest the image's provenance
        uses: actions/attest@v4
        with:
          subject-name: ${{ env.IMAGE }}
          subject-digest: ${{ steps.index.outputs.digest }}
          push-to-registry: true
          create-storage-record: false

      - name: Collect the wheels
        run: mkdir wheels && cp dist/*.whl wheels
      - name: Publish on PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
          skip-existing: true
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
          package-manager-cache: false
      - name: Publish on npm
        run: .github/release/npm "$VERSION" dist
        env:
          LATEST: ${{ steps.plan.outputs.latest }}
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

      - name: Publish
        run: gh release edit "v$VERSION" --draft=false --latest="$LATEST"
        env:
          GH_TOKEN: ${{ github.token }}
          LATEST: ${{ steps.plan.outputs.latest }}
