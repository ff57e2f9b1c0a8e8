package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"hivis/internal/testkit"
)

func TestKeysThatNeedARestart(t *testing.T) {
	running := testkit.Must(parse("/", "f.toml", gate))
	for text, want := range map[string]string{
		"[mqtt]\ncommands = true\n[[webhook]]\nname = 'w'\nurl = 'http://h/'\nsecret = 's'": "",
		"node = 'another'\n[http]\nhosts = ['a']\n[live]\nencode_size = '640x360'":          "http.hosts live.encode_size node",
		"[detector]\nprovider = 'cpu'\nperson_class = 0\n[evidence]\nblur_heads = false":    "detector.person_class detector.provider evidence.blur_heads",
	} {
		file := testkit.Must(parse("/", "f.toml", text))
		next, keys := running.Reloaded(file)
		if strings.Join(keys, " ") != want || next.Node != running.Node || len(next.Cameras) != 0 || next.MQTT != file.MQTT {
			t.Errorf("%q: %v", text, keys)
		}
	}
}

func TestOnlyRulesSpareACameraItsRestart(t *testing.T) {
	running := testkit.Must(parse("/", "f.toml", gate)).Cameras[0]
	for keys, same := range map[string]bool{
		"": true, "dwell = '1s'\ncooldown = '1s'\nmin_height = 9\noffline_after = '0s'\nunclear_after = '0s'\n[[camera.zone]]\nname = 'z'": true,
		"fps = 1": false, "username = 'u'\npassword = 'p'": false, "video = false": false, "masks = [[[0, 0], [1, 0], [1, 1]]]": false,
	} {
		if running.SameButForRules(testkit.Must(parse("/", "f.toml", gate+keys)).Cameras[0]) != same {
			t.Errorf("%q: want %v", keys, same)
		}
	}
}

func TestCredentials(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{"config/both", "config/beside", "given/both", "etc/credstore/hivis-stored", "run/credentials/hivis.service/running"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700)
		_ = os.WriteFile(filepath.Join(root, path), []byte(path+"\r\n"), 0o600)
	}
	for _, c := range [][3]string{
		{root + "/given", "both", "given/both"}, {root + "/given", "./both", "config/both"}, {root + "/given", "beside", "config/beside"},
		{root + "/given", "stored", ""}, {"", "both", "config/both"}, {"", "stored", "etc/credstore/hivis-stored"},
		{"", "running", "run/credentials/hivis.service/running"}, {"", "missing", ""},
	} {
		t.Setenv("CREDENTIALS_DIRECTORY", c[0])
		l, login := loader{folder: root + "/config", root: root}, Login{PasswordFile: c[1]}
		l.checkLogin(key{"mqtt"}, &login)
		if string(login.Password) != c[2] || (c[2] == "") != (len(l.problems) == 1 && strings.Contains(l.problems[0].cause, "LoadCredential")) {
			t.Errorf("%v: read %q, with %v", c, string(login.Password), l.problems)
		}
	}
}

func TestTimeZoneName(t *testing.T) {
	var got []string
	for _, variable := range []string{"Asia/Tokyo", ":Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo", "CET-1CEST,M3.5.0,M10.5.0/3"} {
		t.Setenv("TZ", variable)
		got = append(got, Config{}.TimeZoneName())
	}
	if got = append(got, Config{TimeZone: "Europe/Berlin"}.TimeZoneName()); !reflect.DeepEqual(got, []string{"Asia/Tokyo", "Asia/Tokyo", "Asia/Tokyo", "", "Europe/Berlin"}) {
		t.Errorf("%q", got)
	}
}
