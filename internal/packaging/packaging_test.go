package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"unhang/internal/mpitest"
)

func TestEveryLinkedModuleHasAPermissiveLicence(t *testing.T) {
	t.Chdir(mpitest.Root())
	permissive := regexp.MustCompile(`Permission is hereby granted, free of charge|Redistribution and use in source and binary forms|Apache License\s+Version 2.0|Additional IP Rights Grant`)
	copyleft := regexp.MustCompile(`General Public License|GENERAL PUBLIC LICENSE|Mozilla Public`)
	found, err := noticeFiles(runtime.GOARCH)
	if err != nil || len(found) < 10 {
		t.Fatalf("%d owners (%v)", len(found), err)
	}
	for _, paths := range found {
		for _, path := range paths {
			if text, _ := os.ReadFile(path); !permissive.Match(text) || copyleft.Match(text) {
				t.Errorf("%s is not MIT, BSD or Apache 2.0", path)
			}
		}
	}
}

func TestInstalledProgramRunsTheDemoWithoutGoOrRoot(t *testing.T) {
	u := mpitest.NewUser(t)
	staging, err := os.MkdirTemp("", "staging")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(staging)
	places := []string{"-C", mpitest.Root(), "DESTDIR=" + staging, "PREFIX=/opt/ü b"}
	u.Exec("make", "install", places).Exits(0)

	home, user := filepath.Join(staging, "home"), []string{}
	if u.Exec("mkdir", home).Exits(0); os.Geteuid() == 0 {
		u.Exec("chown", "-R", "65534", staging).Exits(0)
		user = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	}
	program := mpitest.Words(user, "env", "-i", "-C", home, "HOME="+home, "OMPI_MCA_pml=ob1", "PATH=/usr/bin:/bin", filepath.Join(staging, "opt/ü b", programPath))
	u.Exec(program, "--version").Exits(0).Says("unhang 0.")
	u.Exec(program, "demo").Exits(124).Says("tag_race.c:")

	u.Exec("make", "uninstall", places).Exits(0)
	if left := u.Exec("find", filepath.Join(staging, "opt"), "-type", "f").Exits(0).Stdout; left != "" {
		t.Errorf("uninstall left\n%s", left)
	}
}

func TestArchiveAndDebianPackageUnpack(t *testing.T) {
	t.Chdir(mpitest.Root())
	u := mpitest.NewUser(t)
	if err := dist(u.Dir, runtime.GOARCH); err != nil {
		t.Fatal(err)
	}
	u.Exec("sh", "-ec", "sha256sum -c SHA256SUMS; tar -xzf *.tar.gz --strip-components=1; bash -n "+completionPaths["bash"]).Exits(0)
	u.Exec("cat", manPath).Says(".TH UNHANG 1", ".SH NAME", ".SS unhang replay", "until")
	u.Exec("cat", licencePath).Says("The unhang authors")
	u.Exec("cat", noticesPath).Says("github.com/spf13/cobra", "Alec Thomas", "The Go Authors")
	program, err := elf.Open(u.Path(programPath))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the program is not static")
	}
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		t.Skip("there is no dpkg-deb to unpack the package")
	}
	release := strings.Fields(u.Exec(u.Path(programPath), "--version").Exits(0).Stdout)[1]
	u.Exec("sh", "-ec", "dpkg-deb -f *.deb; dpkg-deb -R *.deb root; cd root; md5sum -c DEBIAN/md5sums; cmp usr/bin/unhang ../bin/unhang").Exits(0).
		Says("Version: "+release, "man1/unhang.1.gz: OK", "doc/unhang/copyright: OK")
}
