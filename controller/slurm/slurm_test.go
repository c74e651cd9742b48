package slurm

import (
	"strings"
	"testing"
	"time"

	"unhang/session"
)

func TestScriptTakesOnlyResourcesFromASession(t *testing.T) {
	like := &session.Allocation{Options: []string{
		"--nodes=4", "--output=/home/me/.profile", "--wrap=reboot", "--chdir=/", "--mem=1G\nreboot", "--constraint=ib&avx2", "--overcommit",
	}}
	want := "#SBATCH --time=60\n#SBATCH --nodes=4\n#SBATCH --constraint=ib&avx2\n#SBATCH --overcommit\nexec true\n"
	if script := Script(like, time.Hour, []string{"true"}); !strings.HasSuffix(script, want) {
		t.Error(script)
	}
}
