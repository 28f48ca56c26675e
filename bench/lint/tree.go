//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const podTemplate = `metadata:
  labels: {app.kubernetes.io/name: NAME, app.kubernetes.io/part-of: shop}
  annotations:
    prometheus.io/scrape: "true"
spec:
  serviceAccountName: NAME
  restartPolicy: POLICY
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
  containers:
  - name: app
    image: example.com/shop/NAME:1.42.0
    args:
    - --listen=:8080
    - --config=/etc/app/config.yaml
    env:
    - name: LOG_LEVEL
      value: info
    - name: POD_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    - name: DATABASE_URL
      valueFrom:
        secretKeyRef:
          name: NAME
          key: url
    ports:
    - name: http
      containerPort: 8080
    resources:
      requests:
        cpu: 100m
        memory: 128Mi
      limits:
        memory: 256Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
    volumeMounts:
    - name: config
      mountPath: /etc/app
PROBES
  volumes:
  - name: config
    configMap:
      name: NAME
`

const liveness = `    livenessProbe:
      httpGet:
        path: /healthz
        port: http
      initialDelaySeconds: 10
      periodSeconds: 10`

const readiness = `
    readinessProbe:
      httpGet:
        path: /readyz
        port: http
      periodSeconds: 5`

const execLiveness = `    livenessProbe:
      exec:
        command: [sh, -c, 'curl -s http://localhost:8080/healthz || exit 1']
      timeoutSeconds: 5`

const service = `apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app.kubernetes.io/name: NAME
  ports:
  - name: http
    port: 80
    targetPort: http
`

const configMap = `apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  config.yaml: |
    cache:
      size: 512
      ttl: 30s
    features: [search, checkout]
`

func indent(text, by string) string {
	return by + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+by) + "\n"
}

func workload(kind, name, probes string) string {
	text := "apiVersion: apps/v1\nkind: " + kind + "\nmetadata:\n  name: NAME\nspec:\n  replicas: 3\n  selector:\n    matchLabels:\n" +
		"      app.kubernetes.io/name: NAME\n  template:\n" + indent(podTemplate, "    ")
	policy, margin := "Always", "    "
	if kind == "CronJob" {
		text = "apiVersion: batch/v1\nkind: CronJob\nmetadata:\n  name: NAME\nspec:\n  schedule: '0 * * * *'\n  jobTemplate:\n    spec:\n      template:\n" +
			indent(podTemplate, "        ")
		policy, margin = "Never", "        "
	}
	return strings.NewReplacer("POD_NAME", "POD_NAME", "NAME", name, "POLICY", policy, margin+"PROBES\n", indent(probes, margin)).Replace(text)
}

// application gives the five files of one directory.
func application(i int) map[string]string {
	name := fmt.Sprintf("app-%d", i)
	return map[string]string{
		"deployment.yaml": workload("Deployment", name, liveness+readiness),
		"worker.yaml":     workload("Deployment", name+"-worker", execLiveness),
		"other.yaml":      workload([]string{"StatefulSet", "CronJob"}[i%2], name+"-other", liveness),
		"service.yaml":    strings.ReplaceAll(service, "NAME", name),
		"config.yaml":     strings.ReplaceAll(configMap, "NAME", name),
	}
}

func writeTree(root string, files int) error {
	for i := range files / 5 {
		dir := filepath.Join(root, fmt.Sprintf("team-%d", i/20), fmt.Sprintf("app-%d", i))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		for name, text := range application(i) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// largeFile stays within the limits of 16 MiB and 10,000 probes.
func largeFile(asList bool) (text []byte) {
	if asList {
		text = []byte("apiVersion: v1\nkind: List\nitems:\n")
	}
	for i := 0; len(text) < 15<<20 && i < 10_000; i++ {
		object := workload("Deployment", fmt.Sprintf("app-%d", i), liveness)
		if asList {
			text = append(text, "-"+indent(object, "  ")[1:]...)
		} else {
			text = append(text, "---\n"+object...)
		}
	}
	return text
}
