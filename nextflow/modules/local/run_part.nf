include { mounts ; writeJson } from './shell'
include { retryOrNote } from './failures'

process RUN_PART {
    tag "${meta.id} ${part.number}/${part.count}"
    label 'process_medium'
    errorStrategy { retryOrNote(task, meta.id) }
    containerOptions { mounts(meta.files) }

    input:
    tuple val(meta), val(part), path('earlier')
    path anchor

    output:
    tuple val(meta), val(part), path('step'), emit: step

    script:
    """
    ${writeJson(meta.job, 'job.json')}
    cosift stage run job.json ${part.tasks} -o step --threads ${task.cpus} --from earlier ${task.ext.args ?: ''}
    """
}
