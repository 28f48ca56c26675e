package manifest

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// valueType is a node's type, named as messages name it.
type valueType string

const (
	typeNull    valueType = "null"
	typeBool    valueType = "a boolean"
	typeNumber  valueType = "a number"
	typeString  valueType = "a string"
	typeList    valueType = "a list"
	typeMapping valueType = "a mapping"
)

// typeOf types a node as kubectl does, by YAML 1.1, where the parser follows YAML 1.2.
func typeOf(n *yaml.Node) valueType {
	switch {
	case n == nil:
		return typeNull
	case n.Kind == yaml.MappingNode:
		return typeMapping
	case n.Kind == yaml.SequenceNode:
		return typeList
	case n.Style&yaml.TaggedStyle != 0:
		if n.Tag != "!!int" && n.Tag != "!!float" && n.Tag != "!!bool" && n.Tag != "!!null" {
			return typeString
		}
	case n.Style != 0:
		return typeString
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return typeNull
	}
	if _, ok := parseBool(n.Value); ok {
		return typeBool
	}
	if _, ok := parseNumber(n.Value); ok {
		return typeNumber
	}
	return typeString
}

func parseBool(text string) (truth, ok bool) {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

// parseNumber reads 010 as octal, but 08080, which is no octal number, as decimal.
func parseNumber(text string) (float64, bool) {
	switch text {
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), true
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), true
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), true
	}
	if strings.IndexAny(text, "+-.0123456789") != 0 {
		return 0, false
	}
	plain := strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(plain, 0, 64); err == nil {
		return float64(n), true
	}
	if n, err := strconv.ParseUint(plain, 0, 64); err == nil {
		return float64(n), true
	}
	if strings.Trim(plain, "+-.0123456789eE") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(plain, 64)
	return n, err == nil
}

// stringOf is the text of a node of typeString.
func stringOf(n *yaml.Node) (string, error) {
	if n.Tag == "!!binary" {
		return decodeBase64(n.Value)
	}
	return n.Value, nil
}

func decodeBase64(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", errors.New("is not valid base64")
	}
	return string(data), nil
}
