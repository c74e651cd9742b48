package watchdog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strings"

	"unhang/internal/plain"
)

// sendmailPlaces are tried in order: sbin is often not on a user's PATH.
var sendmailPlaces = []string{"sendmail", "/usr/sbin/sendmail", "/usr/lib/sendmail"}

// recipientForm leaves out what sendmail would take for an option, a file or a pipe.
var recipientForm = regexp.MustCompile(`^\w[\w.+'=%-]*(@[\w.-]+)?$`)

func checkRecipient(recipient string) error {
	if !recipientForm.MatchString(recipient) {
		return fmt.Errorf("%q is not a mail address; write the action like email:name@example.org", recipient)
	}
	return nil
}

func sendEmail(ctx context.Context, recipient string, e Event, output io.Writer) error {
	recipient = cmp.Or(recipient, localUser())
	if err := checkRecipient(recipient); err != nil {
		return err
	}
	for _, place := range sendmailPlaces {
		if sendmail, err := exec.LookPath(place); err == nil {
			// With -oi a line that holds only a dot does not end the message.
			cmd := exec.CommandContext(ctx, sendmail, "-oi", recipient)
			cmd.Stdin = strings.NewReader(message(recipient, e))
			if err := runProcess(cmd, output); err != nil {
				return fmt.Errorf("sendmail failed: %w", err)
			}
			return nil
		}
	}
	return errors.New(`there is no sendmail on PATH or in /usr/sbin; install a mail program that provides it, or define "action email = COMMAND"`)
}

func localUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"))
}

// message treats the event as untrusted: a job chooses its own name and output.
func message(recipient string, e Event) string {
	subject := fmt.Sprintf("%.200s", plain.Text(cmp.Or(e.Subject, "unhang: a job hangs")))
	// Folding between encoded words keeps the header's lines short.
	subject = strings.ReplaceAll(mime.QEncoding.Encode("utf-8", subject), "?= =?", "?=\n =?")
	return "To: " + recipient + "\n" +
		"Subject: " + subject + "\n" +
		"Auto-Submitted: auto-generated\n" +
		"MIME-Version: 1.0\n" +
		"Content-Type: text/plain; charset=utf-8\n" +
		"Content-Transfer-Encoding: 8bit\n" +
		"\n" +
		strings.TrimRight(plain.Lines(e.Report), "\n") + "\n\n" +
		"Session: " + plain.Text(e.Session) + "\n"
}
