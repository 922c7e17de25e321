include { mounts ; quote } from './shell'
include { retryOrNote } from './failures'

// The API key reaches the task through the environment alone.
process SUBMIT {
    tag "${meta.id}"
    label 'process_waiting'
    errorStrategy { retryOrNote(task, meta.id) }
    containerOptions { "--env COSIFT_API_KEY --network host ${mounts(meta.files)}" }
    publishDir "${params.outdir}/samples", mode: 'copy', overwrite: true, saveAs: { name -> meta.name + name.substring(3) }

    input:
    val meta

    output:
    tuple val(meta), path('run/*'), emit: results

    script:
    // A resumed run keeps its session, so it finds the job that it had started.
    def key = "nextflow:${workflow.sessionId}:${meta.id}:${meta.key}"
    """
    cosift submit --server ${quote(params.server)} --idempotency-key ${key} --tag batch=${workflow.sessionId} \\
        --sample-id=${quote(meta.name)} ${params.upload.toString().toBoolean() ? '--upload' : '--no-upload'} --wait -o run \\
        ${task.ext.args ?: ''} ${meta.arguments.collect { word -> quote(word) }.join(' ')}
    """
}
