// The pipeline's parameters, checked against nextflow_schema.json without a plugin: clusters are often offline.

def schemaGroups() {
    new groovy.json.JsonSlurper().parseText(projectDir.resolve('nextflow_schema.json').text)['$defs'].values()
}

def declared() {
    schemaGroups().collectEntries { group -> group['properties'] }
}

def isOn(value) {
    value.toString().toBoolean()
}

// The parameters that are not the pipeline's own. `cosift check-sheet` judges them.
def runOptions() {
    def own = declared().keySet()
    new java.util.TreeMap(params.findAll { name, _value -> !(name in own) })
}

def helpText() {
    def sections = schemaGroups().collect { group ->
        def lines = group['properties'].collect { name, about ->
            "  --${name.padRight(16)}${about.description}" + (about['default'] ? " [${about['default']}]" : '')
        }
        ([group.title] + lines).join('\n')
    }
    def usage = 'nextflow run nextflow --input samples.csv --outdir results [-profile standalone]'
    ([usage] + sections + ['Any option of `cosift run`, such as --seed 2, applies to all samples.']).join('\n\n')
}

def plainName(name) {
    name.toLowerCase().replaceAll('[-_]', '')
}

def checkParameters() {
    declared().each { name, about ->
        def value = params[name]
        def pattern = about.pattern ?: [integer: '^[1-9][0-9]*$', 'boolean': '^(?i)(true|false)$'][about.type]
        if (value != null && pattern && !value.toString().matches(pattern)) {
            error("--${name}: cannot be '${value}'. ${about.description}")
        }
        if (about.type == 'string' && value.toString() == 'true') {
            error("--${name}: needs a value. ${about.description}")
        }
        runOptions().each { other, _value ->
            if (plainName(other) == plainName(name)) {
                error("--${other}: write it as --${name}")
            }
        }
    }
    if (!params.outdir) {
        error('Give --outdir, the folder for the results.')
    }
    if (isOn(params.demo) == (params.input != null)) {
        error('Give either --input, the sample sheet, or -profile test.')
    }
    if (workflow.containerEngine && !params.container) {
        error('Give --container, an image that holds cosift.')
    }
    if (!isOn(params.standalone) && !System.getenv('COSIFT_API_KEY')) {
        error("Set COSIFT_API_KEY to your key for ${params.server}, or run without a server: -profile standalone")
    }
}
