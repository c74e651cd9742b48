package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"unhang/cdc"
	"unhang/internal/chunk"
	"unhang/internal/journal"
	"unhang/internal/record"
	"unhang/internal/sessiontest"
	"unhang/internal/store"
	"unhang/stat"
)

const released = "../../session/testdata/format1.unhang"

// readEverything returns the first error of any part.
func readEverything(path string) error {
	s, err := store.Open(path)
	if err != nil {
		return err
	}
	defer s.Close()
	s.Sources()
	s.Losses()
	_, filesErr := s.Files()
	_, outputErr := s.OutputEnds(1 << 20)
	_, inputErr := s.Input()
	err = errors.Join(filesErr, outputErr, inputErr)
	for _, job := range s.Jobs {
		_, momentErr := job.Moment()
		_, historyErr := job.History()
		_, orderErr := job.OrderSizes()
		_, modelsErr := job.Models()
		err = errors.Join(err, momentErr, historyErr, orderErr, modelsErr)
	}
	return err
}

func jsonChunk(text string) []byte {
	return chunk.Append(nil, chunk.Key{}, cdc.Compress(nil, []byte(text), cdc.Fast))
}

func TestSmallFileCannotClaimMuchMemory(t *testing.T) {
	const moment, definitions, job = "jobs/1/moment.json", "jobs/1/definitions", "jobs/1/job.json"
	hugeGroups := `{"comms":[` + strings.Repeat(`{"id":9,"members":[[0,0,16000000]]},`, 100) + `null]}`
	for name, entries := range map[string]sessiontest.Files{
		"spaces in the manifest": {"manifest.json": append(bytes.Repeat([]byte(" "), 96<<20), `{"format":1}`...)},
		"empty ranks":            {moment: []byte(`{"state":{"ranks":[` + strings.Repeat("{},", 2<<20) + `{}]}}`)},
		"numbers for ranks":      {moment: []byte(`{"state":{"ranks":[` + strings.Repeat("0,", 2<<20) + `0]}}`)},
		"lists for ranks":        {moment: []byte(`{"state":{"ranks":[` + strings.Repeat("[],", 2<<20) + `0]}}`)},
		"groups in a round":      {moment: []byte(`{"state":{"collectives":[{"agreed":{"entries":[` + strings.Repeat(`{"ranks":[[0,0,16000000,1]]},`, 100) + `{}]}}]}}`)},
		"groups":                 {definitions: jsonChunk(hugeGroups)},
		"one chunk":              {definitions: jsonChunk(strings.Repeat(" ", 48<<20) + "{}")},
		"many chunks":            {definitions: bytes.Repeat(jsonChunk(strings.Repeat(" ", 8<<20)+"{}"), 100)},
		"16 million ranks":       {job: []byte(`{"ranks":16000000,"recorded":true}`)},
		"negative ranks":         {job: []byte(`{"ranks":-4,"recorded":true}`)},
		"missing ranks":          {job: []byte(`{"ranks":4,"missing":"0-2000000000"}`)},
		"many large jobs":        {job: []byte(`{"ranks":100000}`), "jobs/2/job.json": []byte(`{"ranks":100000}`)},
	} {
		t.Run(name, func(t *testing.T) {
			files := sessiontest.Unpack(t, released)
			for entry, data := range entries {
				files[entry] = data
			}
			saved := files.Pack(t, filepath.Join(t.TempDir(), "saved"))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := readEverything(saved)
			runtime.ReadMemStats(&after)
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, chunk.ErrDamaged) || allocated > 200 {
				t.Errorf("reading allocated %d MiB and gave: %v", allocated, err)
			}
		})
	}
}

func TestLargeHonestSessionsStayWithinTheLimits(t *testing.T) {
	const ranks = 4096
	dir, err := store.Create(t.TempDir(), record.Manifest{Outcome: record.Finished, Warnings: []string{strings.Repeat("a", 36<<20)}})
	if err != nil {
		t.Fatal(err)
	}
	writer, err := dir.CreateJob(record.JobInfo{Ranks: ranks, Recorded: true})
	all := make(journal.Group, ranks)
	for rank := range all {
		all[rank] = int32(rank)
	}
	for second := 0; second < 6 && err == nil; second++ {
		var splits []*journal.Comm
		for i := range 1000 {
			splits = append(splits, &journal.Comm{ID: journal.CommID(2 + 1000*second + i), Members: all})
		}
		err = writer.AppendDefinitions(nil, splits)
	}
	s, openErr := store.Open(string(dir))
	if err = errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	saved := filepath.Join(t.TempDir(), "saved")
	if err := s.Save(saved, store.SaveOptions{Codec: store.Senders}); err != nil {
		t.Fatal(err)
	}
	again, err := store.Open(saved)
	if err != nil {
		t.Fatal(err)
	}
	defer again.Close()
	if definitions, err := again.Jobs[0].Definitions(); err != nil || len(definitions.Comms) != 6000 {
		t.Fatalf("%d communicators (%v)", len(definitions.Comms), err)
	}
}

func TestRanksOutsideTheJobAreRefused(t *testing.T) {
	for _, change := range [][2]string{{`"collectives":`, `"channels":[{"from":7,"to":0,"count":1}],"collectives":`}, {`"peer":2`, `"peer":4`}, {`"entered":{"0"`, `"entered":{"9"`}, {`"ranks":[[`, `"ranks":[[5`}, {`"frames":`, `"frames":99`}} {
		files := sessiontest.Unpack(t, released)
		const moment = "jobs/1/moment.json"
		if !bytes.Contains(files[moment], []byte(change[0])) {
			t.Fatalf("the moment has no %s", change[0])
		}
		files[moment] = bytes.ReplaceAll(files[moment], []byte(change[0]), []byte(change[1]))
		if err := readEverything(files.Pack(t, filepath.Join(t.TempDir(), "saved"))); !errors.Is(err, chunk.ErrDamaged) {
			t.Errorf("%s gives %v", change[1], err)
		}
	}
}

func TestNameThatLeavesASavedFileIsRefused(t *testing.T) {
	for _, name := range []string{"../outside", "/outside", "jobs/1/../../../annex.x"} {
		files := sessiontest.Unpack(t, released)
		files[name] = nil
		if _, err := store.Open(files.Pack(t, filepath.Join(t.TempDir(), "saved"))); err == nil {
			t.Errorf("a file with %s opens", name)
		}
	}
}

const share = "jobs/1/hosts/all/"

func smallDirectory(t *testing.T) string {
	b := sessiontest.New(t, 2)
	b.Send(0, 1, 0, 10)
	b.Receive(1, 0, 0, 11, true)
	return b.Open(func(int) []stat.Frame { return []stat.Frame{{Function: "main"}} }).Path
}

func TestDirectoryLeadsNowhereElseAndNeverBlocks(t *testing.T) {
	for _, name := range []string{"manifest.json", "input", "output", "live", "live/knocks", "hosts/a.json", "jobs/1/job.json", share + "job.json", share + "moment.json", share + "order", share + "journal.000000000"} {
		for kind, plant := range map[string]func(path, outside string) error{
			"link": func(path, outside string) error { return os.Symlink(outside, path) },
			"FIFO": func(path, _ string) error { return syscall.Mkfifo(path, 0o600) },
		} {
			dir, outside := smallDirectory(t), filepath.Join(t.TempDir(), "outside")
			path := filepath.Join(dir, name)
			sound, _ := os.ReadFile(path)
			if err := errors.Join(os.WriteFile(outside, sound, 0o600), os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o700), plant(path, outside)); err != nil {
				t.Fatal(err)
			}
			if err := readEverything(dir); !strings.Contains(fmt.Sprint(err), "no plain file") {
				t.Errorf("a %s as %s gives %v", kind, name, err)
			}
		}
	}
}

func TestDamageInTheMiddleIsNoHalfWrittenChunk(t *testing.T) {
	for name, c := range map[string]struct {
		change      func([]byte) []byte
		failure     error
		warnsOfRank bool
	}{
		"zeros after a crash": {change: func(data []byte) []byte { return append(data, make([]byte, 5000)...) }},
		"half a chunk more":   {change: func(data []byte) []byte { return append(data, data[:20]...) }},
		"half a chunk less":   {change: func(data []byte) []byte { return data[:len(data)-9] }, warnsOfRank: true},
		"emptied":             {change: func([]byte) []byte { return nil }, warnsOfRank: true},
		"flipped header":      {change: func(data []byte) []byte { data[3] ^= 4; return data }, failure: chunk.ErrDamaged},
		"flipped payload":     {change: func(data []byte) []byte { data[15] ^= 4; return data }, failure: chunk.ErrDamaged},
		"zeroed start":        {change: func(data []byte) []byte { clear(data[:32]); return data }, failure: chunk.ErrDamaged},
	} {
		dir := smallDirectory(t)
		path := filepath.Join(dir, share, "journal.000000000")
		data, _ := os.ReadFile(path)
		err := os.WriteFile(path, c.change(data), 0o600)
		s, openErr := store.Open(dir)
		if err = errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if err, losses := readEverything(dir), s.Losses(); !errors.Is(err, c.failure) || strings.Contains(fmt.Sprint(losses), "journal of rank") != c.warnsOfRank {
			t.Errorf("%s: error %v, losses %q", name, err, losses)
		}
	}
}

func TestJournalBeyondMemoryIsRefusedUnread(t *testing.T) {
	dir := smallDirectory(t)
	block := new(journal.Encoder).Append(nil, &journal.Block{Operations: 1 << 50}, cdc.Fast)
	var host syscall.Sysinfo_t
	_ = syscall.Sysinfo(&host)
	blocks := int(host.Totalram*uint64(host.Unit)/journal.MaxEvents/100) + 1
	if err := os.WriteFile(filepath.Join(dir, share, "journal.000000001"), bytes.Repeat(chunk.Append(nil, chunk.Key{}, block), blocks), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := readEverything(dir); !strings.Contains(fmt.Sprint(err), "of memory") {
		t.Fatal(err)
	}
}

// FuzzEntry replaces one entry of a saved file, and keeps its checksums right.
func FuzzEntry(f *testing.F) {
	sound := sessiontest.Unpack(f, released)
	for name, data := range sound {
		f.Add(name, data, false)
	}
	f.Add("jobs/1/definitions", []byte(`{"comms":[{"id":1,"members":[[0,1,4]]}]}`), true)
	f.Fuzz(func(t *testing.T, name string, data []byte, inChunk bool) {
		files := sessiontest.Unpack(t, released)
		if files[name] = data; sound[name] == nil {
			return
		}
		if inChunk {
			files[name] = jsonChunk(string(data))
		}
		if err := readEverything(files.Pack(t, filepath.Join(t.TempDir(), "saved"))); err == nil && strings.HasSuffix(name, "/moment.json") && !json.Valid(files[name]) {
			t.Fatal("a moment that is no JSON was read")
		}
	})
}

func FuzzSavedFile(f *testing.F) {
	sound, _ := os.ReadFile(released)
	f.Add(sound)
	f.Fuzz(func(t *testing.T, data []byte) {
		saved := filepath.Join(t.TempDir(), "saved")
		if err := os.WriteFile(saved, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := readEverything(saved); err == nil && !bytes.Contains(data, []byte("unhang session ")) {
			t.Fatal("a file without a seal was read")
		}
	})
}

func TestNoFlippedBitInADirectorysJSONGoesUnnoticed(t *testing.T) {
	dir := smallDirectory(t)
	view := func() (text string, complaint error) {
		s, err := store.Open(dir)
		if err != nil {
			return "", err
		}
		defer s.Close()
		if len(s.Jobs) == 0 {
			return "", errors.New("the job is missing")
		}
		job := s.Jobs[0]
		moment, err := job.Moment()
		if losses := fmt.Sprint(s.Losses()); strings.Contains(losses, "has changed") {
			err = errors.New(losses)
		}
		all, _ := json.Marshal([]any{s.Manifest, job.JobInfo, moment})
		return string(all), err
	}
	sound, err := view()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"manifest.json", "jobs/1/job.json", share + "job.json", share + "moment.json"} {
		path := filepath.Join(dir, name)
		data, _ := os.ReadFile(path)
		for at := range data {
			flipped := bytes.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			if err := os.WriteFile(path, flipped, 0o600); err != nil {
				t.Fatal(err)
			}
			if text, complaint := view(); complaint == nil && text != sound {
				t.Fatalf("%s with byte %d changed reads, without a word, as\n%s", name, at, text)
			}
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
