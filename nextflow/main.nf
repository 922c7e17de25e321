#!/usr/bin/env nextflow

include { COSIFT } from './workflows/cosift'
include { checkParameters ; helpText } from './subworkflows/local/parameters'

workflow {
    if (params.help) {
        log.info(helpText())
    }
    else {
        checkParameters()
        COSIFT()
    }
}
