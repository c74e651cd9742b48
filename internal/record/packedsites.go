package record

import (
	"bytes"
	"encoding/gob"
	"errors"
	"maps"
	"slices"

	"unhang/internal/journal"
	"unhang/stat"
)

// PackedSites has each distinct frame of some sites once. A library reaches MPI in many ways, which share most frames.
type PackedSites struct {
	Frames []stat.Frame `json:"frames,omitempty"`
	Paths  []PackedPath `json:"paths,omitempty"`
	// Others are the sites that their paths would not give back.
	Others []Site `json:"sites,omitempty"`
}

// PackedPath is a site's WholePath, as places in Frames.
type PackedPath struct {
	Site    journal.SiteID `json:"site"`
	Numbers []int32        `json:"numbers"`
}

// PackSites is undone by Unpack.
func PackSites(sites []Site) (packed PackedSites) {
	numbers := map[stat.Frame]int32{}
	for _, site := range sites {
		whole := site.WholePath()
		if again := NewSite(site.ID, whole); again.Frame != site.Frame || again.Library != site.Library || !slices.Equal(again.Path, site.Path) {
			packed.Others = append(packed.Others, site)
			continue
		}
		path := PackedPath{Site: site.ID, Numbers: make([]int32, len(whole))}
		for i, frame := range whole {
			number, known := numbers[frame]
			if !known {
				number = int32(len(packed.Frames))
				numbers[frame] = number
				packed.Frames = append(packed.Frames, frame)
			}
			path.Numbers[i] = number
		}
		packed.Paths = append(packed.Paths, path)
	}
	return packed
}

// Length is the number of frames that Unpack makes.
func (p PackedSites) Length() (frames int) {
	for _, path := range p.Paths {
		frames += len(path.Numbers)
	}
	return frames
}

// Unpack fails for data that PackSites did not make.
func (p PackedSites) Unpack() ([]Site, error) {
	sites := slices.Clip(p.Others)
	for _, path := range p.Paths {
		whole := make([]stat.Frame, len(path.Numbers))
		for i, number := range path.Numbers {
			if number < 0 || int(number) >= len(p.Frames) {
				return nil, errors.New("a call path lacks a frame")
			}
			whole[i] = p.Frames[number]
		}
		sites = append(sites, NewSite(path.Site, whole))
	}
	return sites, nil
}

// SiteMap travels between processes in packed form.
type SiteMap map[journal.SiteID]Site

// GobEncode implements gob.GobEncoder.
func (m SiteMap) GobEncode() ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(PackSites(slices.Collect(maps.Values(m))))
	return data.Bytes(), err
}

// GobDecode implements gob.GobDecoder.
func (m *SiteMap) GobDecode(data []byte) error {
	var packed PackedSites
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&packed); err != nil {
		return err
	}
	sites, err := packed.Unpack()
	*m = make(SiteMap, len(sites))
	for _, site := range sites {
		(*m)[site.ID] = site
	}
	return err
}
