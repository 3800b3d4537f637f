package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/kms/pkg/service"
)

// A plugin that only reverses its input. Its key is whatever the file `key-id` says.
type reverser struct {
	folder string
}

func (r reverser) Status(context.Context) (*service.StatusResponse, error) {
	id, err := os.ReadFile(filepath.Join(r.folder, "key-id"))
	return &service.StatusResponse{Version: "v2", Healthz: "ok", KeyID: string(id)}, err
}

func (r reverser) Encrypt(ctx context.Context, _ string, plain []byte) (*service.EncryptResponse, error) {
	status, err := r.Status(ctx)
	slices.Reverse(plain)
	return &service.EncryptResponse{Ciphertext: plain, KeyID: status.KeyID, Annotations: map[string][]byte{"key.example.com": []byte(status.KeyID)}}, err
}

func (reverser) Decrypt(_ context.Context, _ string, request *service.DecryptRequest) ([]byte, error) {
	if string(request.Annotations["key.example.com"]) != request.KeyID {
		return nil, errors.New("the annotations or the key are not those that were handed out")
	}
	slices.Reverse(request.Ciphertext)
	return request.Ciphertext, nil
}

func serveKMS(arguments []string) error {
	return service.NewGRPCService(filepath.Join(arguments[0], "kms.sock"), time.Minute, reverser{arguments[0]}).ListenAndServe()
}
