# Go stamps the commit's tag into the binary, where `assay version` reads it.
version: 2
project_name: assay

builds:
  - main: ./cmd/assay
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [README.md, docs]

checksum:
  name_template: checksums.txt

release:
  draft: true
  github: {owner: assay, name: assay}
