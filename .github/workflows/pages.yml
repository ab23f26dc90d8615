name: Test and publish

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  # The site is built once. What is published is what was tested, and works at any address.
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: |
            pyproject.toml
            requirements-dev.txt
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          cache: npm
          cache-dependency-path: site_plugins/web/package-lock.json
      # Each entry is named after what it was made from, so an older cache is safe to start from.
      - uses: actions/cache@v6
        with:
          path: .cache
          key: build-${{ hashFiles('site_plugins/runtime/*', 'site_plugins/web/package-lock.json') }}-${{ github.sha }}
          restore-keys: build-${{ hashFiles('site_plugins/runtime/*', 'site_plugins/web/package-lock.json') }}-
      - run: .ci/run
        env:
          SITE_URL: ${{ vars.SITE_URL }} # Optional: for the sitemap and canonical links.
      - if: github.ref == 'refs/heads/main'
        uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - if: github.ref_type == 'tag'
        uses: actions/upload-artifact@v7
        with:
          name: offline
          path: site/bco-lab-offline.zip

  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: offline
      # The release exists already if it was made on GitHub's page.
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" bco-lab-offline.zip --clobber
