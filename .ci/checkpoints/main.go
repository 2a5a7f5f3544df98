// Checks the guard's checkpoints with Go's own signed notes, and Go's keys and notes with the guard.
//
// Usage: go run . GHIDRA_GUARD
package main

import (
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// A machine is the home folder of a guard whose log has a few records.
type machine string

func newMachine(root, name string) machine {
	m := machine(filepath.Join(root, name))
	check(os.Mkdir(string(m), 0o700))
	m.run("token", "add", "one")
	m.run("token", "add", "two")
	return m
}

func (m machine) try(args ...string) (string, error) {
	command := exec.Command(os.Args[1], args...)
	command.Dir = string(m)
	command.Env = []string{"HOME=" + string(m), "GHIDRA_GUARD_HOME=" + filepath.Join(string(m), "state")}
	printed, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%v: %w: %s", args, err, printed)
	}
	return string(printed), nil
}

func (m machine) run(args ...string) string {
	return must(m.try(args...))
}

func (m machine) write(name, content string) {
	check(os.WriteFile(filepath.Join(string(m), name), []byte(content), 0o600))
}

func open(signed, key string) (*note.Note, error) {
	return note.Open([]byte(signed), note.VerifierList(must(note.NewVerifier(key))))
}

func goChecksTheGuard(m machine) {
	signed, key := m.run("audit", "checkpoint"), strings.TrimSpace(m.run("audit", "key"))
	opened := must(open(signed, key))
	expect(strings.Contains(opened.Text, "\n"+m.run("audit", "head")), "the note has the log's head")
	_, err := open(strings.Replace(signed, "\n2:", "\n1:", 1), key)
	expect(err != nil, "Go refuses a note that was changed")

	// Ed25519 has no randomness, so the same key must give the very same bytes.
	secret := must(os.ReadFile(filepath.Join(string(m), "state/checkpoint.key")))
	signer := must(note.NewSigner(strings.TrimSpace(string(secret))))
	expect(string(must(note.Sign(&note.Note{Text: opened.Text}, signer))) == signed, "both sign alike")
}

func theGuardChecksGo(m machine) {
	secret, key, err := note.GenerateKey(rand.Reader, "guard.example/log")
	check(err)
	m.write("state/checkpoint.key", secret)
	expect(m.run("audit", "key") == key+"\n", "the guard takes Go's key")
	opened := must(open(m.run("audit", "checkpoint"), key))

	witness, _, err := note.GenerateKey(rand.Reader, "witness.example")
	check(err)
	m.write("kept", string(must(note.Sign(opened, must(note.NewSigner(witness))))))
	m.run("audit", "verify", "--key", key, "--checkpoint", "kept")

	longer := &note.Note{Text: strings.Replace(opened.Text, "\n2:", "\n3:", 1)}
	m.write("kept", string(must(note.Sign(longer, must(note.NewSigner(secret))))))
	_, err = m.try("audit", "verify", "--key", key, "--checkpoint", "kept")
	expect(err != nil && strings.Contains(err.Error(), "cut off"), "a shorter log fails")
}

func main() {
	root := must(os.MkdirTemp("", "checkpoints"))
	defer os.RemoveAll(root)
	goChecksTheGuard(newMachine(root, "first"))
	theGuardChecksGo(newMachine(root, "second"))
	fmt.Println("Go and the guard agree on checkpoints and keys")
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect(holds bool, what string) {
	if !holds {
		log.Panic("it is not so that ", what)
	}
}
