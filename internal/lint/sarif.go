package lint

import (
	"io"
	"net/url"
	"path/filepath"

	"github.com/probe-agent/probe-agent/internal/safetext"
)

// The parts of SARIF 2.1.0 that code-scanning services read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		Configuration    struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine   int `json:"startLine"`
				StartColumn int `json:"startColumn"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

// WriteSARIF writes the findings as a SARIF log, from the given version of the agent.
func WriteSARIF(w io.Writer, findings []Finding, version string) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: make([]sarifResult, len(findings))}
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "probe-agent", version
	for _, rule := range Rules() {
		described := sarifRule{ID: rule.ID, ShortDescription: sarifText{rule.Summary}}
		described.Configuration.Level = rule.Severity.String()
		driver.Rules = append(driver.Rules, described)
	}
	for i, f := range findings {
		var location sarifLocation
		location.Physical.Artifact.URI = fileURI(f.Origin.File)
		location.Physical.Region.StartLine, location.Physical.Region.StartColumn = f.Origin.Line, f.Origin.Column
		run.Results[i] = sarifResult{
			RuleID: f.Rule, Level: f.Severity.String(), Locations: []sarifLocation{location},
			Message: sarifText{f.Subject() + ": " + f.Message + ". Fix: " + f.Mend + "."},
		}
	}
	return safetext.WriteJSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}, "  ")
}

// fileURI keeps a relative path relative, which is how a service finds the file in its checkout.
func fileURI(name string) string {
	u := url.URL{Path: filepath.Clean(name)}
	if filepath.IsAbs(name) {
		u.Scheme = "file"
	}
	return u.String()
}
