package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "unhang/internal/mpitest" //nolint:staticcheck // the tests read as scripts
	"unhang/internal/sessiontest"
)

var releasedSession = filepath.Join(Root(), "session/testdata/format1.unhang")

func commandsThatRead(session string) (commands [][]string) {
	for _, line := range []string{
		"open S", "report S", "order S", "stats S", "races S", "outliers S", "iocheck S", "trace S", "benchgen S", "diff S S",
		"export S --format html", "save S -f -o copy", "replay S", "hunt S",
	} {
		commands = append(commands, strings.Fields(strings.ReplaceAll(line, " S", " "+session)))
	}
	return commands
}

func releasedWith(u *User, name string, changes map[string]any) {
	files := sessiontest.Unpack(u.T, releasedSession)
	var manifest map[string]any
	if err := json.Unmarshal(files["manifest.json"], &manifest); err != nil {
		u.T.Fatal(err)
	}
	for field, value := range changes {
		manifest[field] = value
	}
	files["manifest.json"], _ = json.Marshal(manifest)
	files.Pack(u.T, u.Path(name))
}

func TestEveryCommandExplainsAFileThatItCannotRead(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	sound, _ := os.ReadFile(releasedSession)
	u.Write("empty", "")
	u.Write("text", "a letter\n")
	u.Write("cut", string(sound[:len(sound)/2]))
	sound[60] ^= 1
	u.Write("flipped", string(sound))
	u.Write("zip", "PK\x05\x06"+strings.Repeat("\x00", 18))
	releasedWith(u, "newer", map[string]any{"format": 99, "launch": "of another type"})
	u.Exec("mkdir", "bare", "newer.d", "cut.d").Exits(0)
	u.Write("newer.d/manifest.json", `{"format":99}`)
	u.Write("cut.d/manifest.json", `{"format":1,"lau`)
	const foreign, newer = "is not an unhang session", "use a newer unhang"
	for session, want := range map[string]string{
		"empty": foreign, "text": foreign, "zip": foreign, "bare": foreign, "newer": newer, "newer.d": newer, "cut": "cut short", "flipped": "damaged", "cut.d": "damaged",
	} {
		for _, command := range commandsThatRead(session) {
			u.Unhang(command).Exits(125).Says(session, want)
		}
	}
}

func TestLaunchLineOfAForeignSessionRunsOnlyWithConsent(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	releasedWith(u, "theirs", map[string]any{
		"replay_launch": nil, "launch": []string{"touch", u.Path("ran"), u.Path("\x1b[2J")}, "directory": u.Dir,
		"mpicc": u.Write("mpicc", "#!/bin/sh\ntouch "+u.Path("ran")), "owner": map[string]any{"host": "elsewhere", "user": os.Getuid()},
	})
	for _, command := range commandsThatRead("theirs") {
		result := u.Unhang(command)
		if _, err := os.Stat(u.Path("ran")); err == nil || strings.Contains(result.Stdout+result.Stderr, "\x1b") {
			t.Fatalf("the session ran something, or reached the terminal: %s", result)
		}
		if command[0] == "replay" || command[0] == "hunt" {
			result.Exits(125).Says("comes from elsewhere", "touch "+u.Path("ran"), "\n  in "+u.Dir+"\n", "--yes")
		}
	}
	u.Unhang("replay", "copy", "--", "echo", "mine").Exits(125).Says("comes from elsewhere", "echo mine\n")
	u.Unhang("replay", "theirs", "--yes").Exits(123)
	u.Exec("test", "-e", "ran").Exits(0)
}

func TestDirectoryThatWasCutShortSaysSo(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Unhang("demo", "particles", "-t", "60", "-o", "whole").Exits(0)
	if result := u.Unhang("report", "whole").Exits(0); result.Stderr != "" {
		t.Fatalf("a sound session gets a warning: %s", result)
	}
	alter := func(copied, name string, change func([]byte) []byte) {
		u.Exec("cp", "-r", "whole", copied).Exits(0)
		paths, _ := filepath.Glob(u.Path(copied + "/jobs/1/hosts/*/" + name))
		data, _ := os.ReadFile(paths[0])
		if err := os.WriteFile(paths[0], change(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	half := func(data []byte) []byte { return data[:len(data)/2] }
	alter("journal", "journal.*", half)
	u.Unhang("order", "journal").Exits(0).Says("warning", "the journal of rank")

	alter("order", "order", half)
	u.Unhang("replay", "order").Says("warning", "runs free")
	u.Unhang("save", "order", "--order-only", "-o", "passed-on").Exits(0)
	u.Unhang("replay", "passed-on").Says("runs free")

	alter("middle", "order", func(data []byte) []byte { return append(bytes.Repeat([]byte{0xff}, 8), data[8:]...) })
	u.Unhang("replay", "middle").Exits(125).Says("order is unreadable from byte 0", "truncate")
}

func TestChangedInputOrLaunchLineIsNeverReplayedSilently(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	u.Stdin = "steps=100\n"
	u.Unhang("run", "-o", "s", "--", OpenMPI.Launch(1, OpenMPI.Build(t, "stories.c"), "echo", "size=4")).Exits(0)
	u.Unhang("save", "s").Exits(0)
	u.Exec("sh", "-ec", `cp -r s input; cp -r s cut; cp -r s launch; truncate -s 7 cut/input; sed -i s/size=4/size=5/ launch/manifest.json
		sed -i s/steps=100/steps=101/ input/input s.unhang`).Exits(0)
	for _, session := range []string{"input", "cut", "s.unhang"} {
		u.Unhang("replay", session).Exits(125).Says("standard input is cut short or has changed")
		u.Unhang("save", session, "-o", "copy").Exits(125)
	}
	u.Unhang("save", "launch").Exits(0)
	for _, session := range []string{"launch", "launch.unhang"} {
		u.Unhang("replay", session).Exits(0).Says("warning", "manifest.json has changed")
	}
}

func TestCopyOfAForeignLiveSessionConnectsNowhere(t *testing.T) {
	t.Parallel()
	u := NewUser(t)
	run := startUntil(u, "beating", "run", "-o", "s", "--", OpenMPI.Launch(2, OpenMPI.Build(t, "beats.c")))
	listener := succeeds(net.Listen("tcp", "127.0.0.1:0"))(t).(*net.TCPListener)
	defer listener.Close()
	Eventually(t, "a copy", func() bool { return u.Exec("cp", "-rT", "s", "theirs").Status == 0 })
	u.Exec("sed", "-i", `s/"host":"[^"]*"/"host":"elsewhere"/`, "theirs/manifest.json").Exits(0)
	u.Write("theirs/live/addresses", fmt.Sprintf("%s\n%[1]s\n", listener.Addr()))
	u.Unhang("open", "theirs").Exits(0)
	own := succeeds(net.Dial("tcp", listener.Addr().String()))(t)
	defer own.Close()
	if first := succeeds(listener.Accept())(t); first.RemoteAddr().String() != own.LocalAddr().String() {
		t.Error("opening the session connected to the address in it")
	}
	u.Write("go", "")
	run.wait()
}

func TestSessionInAnotherUsersFileIsForeignWhateverItSays(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("giving a file away needs root")
	}
	u := NewUser(t)
	releasedWith(u, "theirs", map[string]any{"replay_launch": []string{"true"}, "owner": map[string]any{"host": succeeds(os.Hostname())(t), "user": 0}})
	u.Unhang("replay", "theirs").Exits(123)
	u.Exec("chown", "65534", "theirs").Exits(0)
	u.Unhang("replay", "theirs").Exits(125).Says("comes from elsewhere")
}
