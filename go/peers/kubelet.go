package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/remotecommand"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/kubelet/pkg/cri/streaming"
	"k8s.io/utils/exec"
)

// A runtime whose container knows a few commands and starts no process.
type container struct {
	log chan string
}

func (c container) Exec(_ context.Context, _ string, command []string, in io.Reader, out, errs io.WriteCloser, _ bool, sizes <-chan remotecommand.TerminalSize) error {
	switch command[0] {
	case "cat":
		_, err := io.Copy(out, in)
		return err
	case "log":
		c.log <- command[1]
		return nil
	case "size":
		size := <-sizes
		_, err := fmt.Fprintf(out, "%dx%d\n", size.Width, size.Height)
		return err
	default:
		fmt.Fprintln(errs, "no such command")
		return exec.CodeExitError{Err: errors.New("failed"), Code: 7}
	}
}

func (c container) Attach(ctx context.Context, id string, in io.Reader, out, errs io.WriteCloser, tty bool, sizes <-chan remotecommand.TerminalSize) error {
	return c.Exec(ctx, id, []string{"cat"}, in, out, errs, tty, sizes)
}

// Each port says its number and then echoes.
func (container) PortForward(_ context.Context, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	fmt.Fprintf(stream, "port %d\n", port)
	_, err := io.Copy(stream, stream)
	return err
}

func (c container) serveLog(w http.ResponseWriter, r *http.Request) {
	for line := "started"; line != "stop"; line = <-c.log {
		fmt.Fprintln(w, line)
		w.(http.Flusher).Flush()
		if r.FormValue("follow") != "true" {
			return
		}
	}
}

func serveKubelet(arguments []string) error {
	address, folder := "127.0.0.1:"+arguments[0], arguments[1]
	runtime, config := container{log: make(chan string)}, streaming.DefaultConfig
	config.BaseURL = &url.URL{Scheme: "https", Host: address}
	streams, err := streaming.NewServer(config, runtime)
	if err != nil {
		return err
	}
	handle := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/containerLogs/") {
			runtime.serveLog(w, r)
			return
		}
		location, err := prepare(streams, r)
		if err == nil {
			r.URL, err = url.Parse(location)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		streams.ServeHTTP(w, r)
	}
	// Probes for the port would be logged as failed handshakes.
	server := http.Server{Addr: address, Handler: http.HandlerFunc(handle), ErrorLog: log.New(io.Discard, "", 0)}
	return server.ListenAndServeTLS(filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"))
}

// prepare asks the runtime where it will serve the stream, as a kubelet does.
func prepare(streams streaming.Server, r *http.Request) (string, error) {
	query := r.URL.Query()
	in, out, errs, tty := query.Get("input") == "1", query.Get("output") == "1", query.Get("error") == "1", query.Get("tty") == "1"
	switch r.URL.Path {
	case "/exec/default/web/main":
		answer, err := streams.GetExec(&cri.ExecRequest{ContainerId: "main", Cmd: query["command"], Stdin: in, Stdout: out, Stderr: errs, Tty: tty})
		return answer.GetUrl(), err
	case "/attach/default/web/main":
		answer, err := streams.GetAttach(&cri.AttachRequest{ContainerId: "main", Stdin: in, Stdout: out, Stderr: errs, Tty: tty})
		return answer.GetUrl(), err
	case "/portForward/default/web":
		answer, err := streams.GetPortForward(&cri.PortForwardRequest{PodSandboxId: "web"})
		return answer.GetUrl(), err
	}
	return "", fmt.Errorf("nothing is at %s", r.URL.Path)
}
