include { mounts ; writeJson } from './shell'
include { retryOrNote } from './failures'

// Runs all that is too narrow to share out. It either finishes the sample, or names the parts that are due.
process ADVANCE {
    tag "${meta.id}"
    label 'process_medium'
    errorStrategy { retryOrNote(task, meta.id) }
    containerOptions { mounts(meta.files) }
    publishDir "${params.outdir}/samples", mode: 'copy', overwrite: true, saveAs: { name -> name.startsWith('run/') ? meta.name + name.substring(3) : null }

    input:
    tuple val(meta), path(earlier, stageAs: 'earlier*')
    path anchor
    val tasks_per_part

    output:
    tuple val(meta), path('run/*'), emit: results, optional: true
    tuple val(meta), path('step'), path('parts.txt'), emit: unfinished, optional: true

    script:
    def sources = (earlier instanceof List ? earlier : [earlier]).collect { folder -> "--from ${folder}" }.join(' ')
    """
    ${writeJson(meta.job, 'job.json')}
    cosift stage advance job.json -o step --threads ${task.cpus} ${sources} \\
        ${tasks_per_part ? '--tasks-per-part ' + tasks_per_part : ''} ${task.ext.args ?: ''} > parts.txt
    [ -s parts.txt ] || mv step run
    """
}
