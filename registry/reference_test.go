package registry_test

import (
	"strings"
	"testing"

	"github.com/crdpm/crdpm/registry"
)

func TestParseReference(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, tt := range []struct{ text, want, name, version string }{
		{"oci://r.example/apis/widgets", "oci://r.example/apis/widgets", "widgets", ""},
		{"oci://r.example:5000/widgets/", "oci://r.example:5000/widgets", "widgets", ""},
		{"oci://[::1]:5000/widgets:1.2.0", "oci://[::1]:5000/widgets:v1.2.0", "widgets", "v1.2.0"},
		{"oci://r.example/widgets:v1.2.0_build", "oci://r.example/widgets:v1.2.0+build", "widgets", "v1.2.0+build"},
		{"oci://r.example/widgets" + digest, "oci://r.example/widgets" + digest, "widgets", ""},
		{"oci-layout:./apis/widgets:v1.2.0", "oci-layout:./apis/widgets:v1.2.0", "widgets", "v1.2.0"},
		{"oci-layout:a@b:v1.2.0", "oci-layout:a@b:v1.2.0", "a@b", "v1.2.0"},
		{"oci-layout:a@b" + digest, "oci-layout:a@b" + digest, "a@b", ""},
		{"oci-layout:/home/a@b/c:d/widgets", "oci-layout:/home/a@b/c:d/widgets", "widgets", ""},
	} {
		ref, err := registry.ParseReference(tt.text)
		if err != nil || ref.String() != tt.want || ref.Name() != tt.name || ref.Version().String() != tt.version {
			t.Errorf("%s reads as %s, named %q, at %q: %v", tt.text, ref, ref.Name(), ref.Version(), err)
		}
	}
}

func TestParseReferenceSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"r.example/widgets":                   "want oci://",
		"oci://r.example":                     "want a repository",
		"oci://r.example/Widgets":             "want a repository",
		"oci:///widgets":                      "want a host",
		"oci://r.example/widgets:latest":      `invalid version "latest"`,
		"oci://r.example/widgets@sha256:abc":  "want a digest",
		"oci://r.example/widgets@v1.2.0":      "a version follows a colon",
		"oci-layout:":                         "want a folder",
		"oci://me:hunter2@r.example/widgets":  "must not hold a user or a password",
		"oci://me:hunter2@r.example":          "must not hold a user or a password",
		"oci://me:a/hunter2@@r.example/w.git": "must not hold a user or a password",
	} {
		_, err := registry.ParseReference(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v; want an error with %q", text, err, want)
		}
	}
}

func TestAGitURLGetsTheImportCommand(t *testing.T) {
	const flags = " --tags '*' --standard "
	for text, want := range map[string]string{
		"https://github.com/o/widgets":                         "widgets --git https://github.com/o/widgets" + flags + "FOLDER",
		"https://github.com/o/Widgets/tree/v1.0.0/config/crd":  "widgets --git https://github.com/o/Widgets" + flags + "config/crd",
		"https://git.example/o/widgets/-/blob/main/crds.yaml":  "widgets --git https://git.example/o/widgets" + flags + "crds.yaml",
		"github.com/o/widgets/":                                "widgets --git https://github.com/o/widgets" + flags,
		"git@git.example:o/widgets.git":                        "widgets --git git@git.example:o/widgets.git" + flags,
		"git@git.example:widgets":                              "widgets --git git@git.example:widgets" + flags,
		"ssh://git@git.example:2222/o/widgets":                 "widgets --git ssh://git@git.example:2222/o/widgets" + flags,
		"git://git.example/widgets":                            "widgets --git git://git.example/widgets" + flags,
		"git+https://git.example/widgets":                      "widgets --git https://git.example/widgets" + flags,
		"../widgets.git":                                       "widgets --git ../widgets.git" + flags,
		"https://me:hunter2@git.example/widgets.git":           "widgets --git https://git.example/widgets.git" + flags,
		"https://me:a/hunter2@@git.example/widgets.git":        "widgets --git https://git.example/widgets.git" + flags,
		"https://git.example/widgets.git?access_token=hunter2": "widgets --git https://git.example/widgets.git" + flags,
		"https://git.example/$(id)'.git":                       `NAME --git 'https://git.example/$(id)'\''.git'` + flags,
	} {
		_, err := registry.ParseReference(text)
		if want = "crdpm import oci://REGISTRY/" + want; err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v\nwant %s", text, err, want)
		}
	}
}
