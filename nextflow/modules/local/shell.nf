// Handing users' text and files to a task. Files are read where they lie and are not staged: Nextflow's own staging
// would let the shell expand a `$` in a path, and cosift would record the link in the work folder as the input.

def quote(text) {
    "'" + text.toString().replace("'", "'\\''") + "'"
}

def writeJson(value, name) {
    "printf '%s\\n' ${quote(groovy.json.JsonOutput.toJson(value))} > ${name}"
}

// Unlike `file`, this never takes a name for a pattern.
def localPath(text) {
    java.nio.file.Paths.get(text.toString()).toAbsolutePath()
}

// What cosift tells a changed file by, also for a folder's files. As an input, it decides what -resume reuses.
def stampOf(text) {
    def path = localPath(text)
    def files = path.isDirectory() ? path.listFiles().toSorted() : [path]
    def stamps = files.findAll { member -> member.exists() }.collect { member ->
        java.nio.file.Files.readAttributes(member, 'unix:size,lastModifiedTime,ctime').sort()
    }
    "${text} ${stamps}".toString()
}

// Container options that show each file, read-only, under the path by which it was named.
def mounts(paths) {
    if (!workflow.containerEngine) {
        return ''
    }
    def flag = workflow.containerEngine in ['docker', 'podman'] ? '--volume' : '--bind'
    def present = paths.collect { text -> localPath(text) }.findAll { path -> path.exists() }
    present.each { path ->
        if ("${path}${path.toRealPath()}".find('[:,]')) {
            error("${path}: a container cannot mount a path with a colon or a comma")
        }
    }
    present.collect { path -> "${flag} " + quote("${path.toRealPath()}:${path}:ro") }.join(' ')
}

// A step's folder links into earlier tasks' folders. Nextflow shows a container the folder that all its inputs share,
// so with this file among them, that is the whole work folder.
def workAnchor() {
    def anchor = workflow.workDir.resolve('cosift.anchor')
    if (!anchor.exists()) {
        anchor.setText('')
    }
    anchor
}
