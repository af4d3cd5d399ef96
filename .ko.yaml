builds:
  - id: crdpm
    main: ./cmd/crdpm
    flags: [-buildvcs=false]
    ldflags: [-s, -w, -buildid=, "-X main.stampedVersion={{.Env.VERSION}}"]
