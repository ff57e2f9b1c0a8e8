version: "2"
run:
  build-tags: [peers, gpu, soak, qemu, outcomes]
linters:
  enable: [bodyclose, copyloopvar, errorlint, gocritic, lll, nilerr, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (*github.com/yalue/onnxruntime_go.SessionOptions).Destroy
    lll:
      line-length: 120
      tab-width: 1
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
