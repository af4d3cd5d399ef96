package bridge

import (
	"encoding/base64"
	"sync"

	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/util/json"
)

// maxUnpacked is far more than an API server stores of one object.
const maxUnpacked = 16 << 20

// Their constructors fail only for options that are out of range.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpacked))
		return d
	})
)

// pack returns a value as JSON, compressed, in base64.
func pack[T any](value T) (string, error) {
	data, err := json.Marshal(value)
	return base64.StdEncoding.EncodeToString(encoder().EncodeAll(data, nil)), err
}

func unpack[T any](packed string, into *T) error {
	data, err := base64.StdEncoding.DecodeString(packed)
	if err != nil {
		return err
	}
	if data, err = decoder().DecodeAll(data, nil); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
