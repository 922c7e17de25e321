// A failed task must not stop the other samples, but Nextflow passes nothing on from one. So its cause is noted in a file.

def noteOf(id) {
    workflow.workDir.resolve("failures/${workflow.sessionId}/${workflow.runName}/${id}.txt".toString())
}

// Killed, by the scheduler or for want of memory. With no status at all, the node was lost.
def wasKilled(status) {
    status == 104 || status in (130..145) || status == java.lang.Integer.MAX_VALUE
}

def causeOf(task) {
    def stream = task.workDir?.resolve('.command.err')
    def text = stream?.exists() ? stream.getText('UTF-8').trim() : ''
    def mark = 'cosift: error: '
    if (wasKilled(task.exitStatus)) {
        return "killed ${task.attempt} times, probably for want of memory or time; see ${task.workDir}"
    }
    if (text.contains(mark)) {
        return text.substring(text.indexOf(mark) + mark.size())
    }
    return "exit status ${task.exitStatus}${text ? ': ' + text.readLines().last() : ''}; see ${task.workDir}"
}

// An error strategy. Bad data would fail again, so only a killed task is retried. Reading task.maxRetries here
// would call this again.
def retryOrNote(task, id) {
    if (wasKilled(task.exitStatus) && task.attempt < 3) {
        return 'retry'
    }
    if (task.exitStatus) {
        noteOf(id).parent.mkdirs()
        noteOf(id).setText(causeOf(task).toString(), 'UTF-8')
    }
    return 'ignore'
}

def notedCause(id) {
    noteOf(id).exists() ? noteOf(id).getText('UTF-8') : 'it gave no result; see .nextflow.log'
}
