# Everything here installs what it lacks, through .ci/need.
export CGO_ENABLED = 0
LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
CONDA ?= $(CURDIR)/build/conda
PREFIX ?= /usr/local
# One package at a time: MPI jobs that share cores are slow.
TEST = go test -count=1 -p 1 -timeout 60m

.PHONY: unhang install uninstall dist demo test test-all lint bench picture clean

unhang:
	go build -o unhang .

# The program, its man page, shell completions, the manual and the licences.
install uninstall:
	go run ./internal/packaging $@ "$(DESTDIR)" "$(PREFIX)"

# Archives and Debian packages for amd64 and arm64, in dist/.
dist:
	go run ./internal/packaging dist dist

demo: unhang
	@.ci/need demo
	./unhang demo || [ $$? = 124 ]

test:
	@.ci/need test
	$(TEST) ./...

# Adds Open MPI 5 and MPICH 5 from conda-forge, real applications, and more random programs.
test-all:
	@.ci/need test applications
	@.ci/need-conda $(CONDA)
	UNHANG_TEST_CONDA=$(CONDA) UNHANG_TEST_PROGRAMS=50 $(TEST) -tags applications ./...

# The shim's C is compiled with -Wall -Wextra -Werror against both libraries by one test.
lint:
	@.ci/need test
	@test -z "$$(gofmt -l .)" || { gofmt -l .; echo "these files need gofmt"; exit 1; }
	go vet -tags applications ./...
	GOARCH=arm64 go vet ./...
	go run $(LINTER) run --build-tags applications
	go test -count=1 -run TestShimCompilesWithoutWarnings ./rempi

# Run it while nothing else does.
bench:
	@.ci/need test applications
	$(TEST) -run '^$$' -bench . -benchtime 1x ./internal/acceptance
	$(TEST) -run '^$$' -bench . ./cdc ./stat ./ui/...

picture: unhang
	@.ci/need demo
	go run ./ui/tui/picture ./unhang docs/unhang.svg

clean:
	rm -rf build dist unhang
