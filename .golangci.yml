version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    # The table of packages in docs/architecture.md. Tests may import anything.
    depguard:
      rules:
        ui:
          files: ["**/ui/**", "!$test"]
          deny: [pkg: unhang/controller/agent]
        controller:
          files: ["**/controller/**", "!$test"]
          deny: [pkg: unhang/ui]
        analysis:
          files: ["**/analysis/**", "!$test"]
          deny: [pkg: unhang/ui, pkg: unhang/controller, pkg: unhang/rempi, pkg: unhang/watchdog, pkg: unhang/demo]
        session:
          files: ["**/session/**", "!$test"]
          deny: [pkg: unhang/ui, pkg: unhang/controller, pkg: unhang/analysis, pkg: unhang/rempi, pkg: unhang/watchdog, pkg: unhang/demo]
        leaves:
          files: ["**/rempi/**", "**/stat/**", "**/watchdog/**", "**/demo/**", "**/cdc/**", "!$test"]
          deny:
            - pkg: unhang/ui
            - pkg: unhang/controller
            - pkg: unhang/analysis
            - pkg: unhang/session
            - pkg: unhang/internal/catalog
            - pkg: unhang/internal/store
            - pkg: unhang/internal/history
            - pkg: unhang/internal/record
        internal:
          files: ["**/internal/**", "!**/internal/*test/**", "!$test"]
          deny: [pkg: unhang/ui, pkg: unhang/controller, pkg: unhang/analysis, pkg: unhang/session, pkg: unhang/rempi]
        # Below session, each may import those after it: catalog, store, history, record, wording.
        store:
          files: ["**/internal/store/**", "!$test"]
          deny: [pkg: unhang/internal/catalog]
        history:
          files: ["**/internal/history/**", "!$test"]
          deny: [pkg: unhang/internal/catalog, pkg: unhang/internal/store]
        record:
          files: ["**/internal/record/**", "!$test"]
          deny: [pkg: unhang/internal/catalog, pkg: unhang/internal/store, pkg: unhang/internal/history]
        wording:
          files: ["**/internal/wording/**", "!$test"]
          deny: [pkg: unhang/internal/catalog, pkg: unhang/internal/store, pkg: unhang/internal/history, pkg: unhang/internal/record]
