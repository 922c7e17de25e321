include { wasKilled } from './failures'
include { writeJson } from './shell'

process OVERVIEW {
    label 'process_single'
    errorStrategy { wasKilled(task?.exitStatus) ? 'retry' : 'finish' }
    publishDir "${params.outdir}", mode: 'copy', overwrite: true, pattern: 'overview'

    input:
    tuple val(manifest), path(runs, stageAs: 'run*')

    output:
    path 'overview', emit: folder
    tuple val(manifest), path('said.txt'), emit: said

    script:
    def staged = (runs instanceof List ? runs : [runs]).collect { folder -> folder.toString() }
    def listed = manifest.collect { entry -> entry.failure ? entry : entry + [folder: staged[entry.folder]] }
    """
    ${writeJson(listed, 'manifest.json')}
    cosift overview --manifest manifest.json -o overview ${task.ext.args ?: ''} > said.txt
    """
}
